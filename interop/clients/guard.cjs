// Preloaded before each client: ends the process on a connection to, or a lookup of, anything but
// 127.0.0.1. It exits rather than throws, because clients catch errors and retry.
const dns = require("node:dns");
const fs = require("node:fs");
const net = require("node:net");

function allow(host) {
  if (host !== "127.0.0.1") {
    fs.writeSync(2, `guard: refused ${host}\n`);
    process.exit(97);
  }
}

// HTTP, TLS and fetch all open their sockets here. Node passes its own calls' arguments as one array.
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  allow(typeof first === "object" ? first.path || first.host : second);
  return connect.apply(this, args);
};

for (const api of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
  for (const name of Object.getOwnPropertyNames(api).filter((key) => /^(lookup|resolve|reverse)/.test(key))) {
    const original = api[name];
    api[name] = function (host, ...rest) {
      allow(host);
      return original.call(this, host, ...rest);
    };
  }
}
