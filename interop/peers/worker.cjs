// What the Node clients share: the task on standard input, and the time spent on standard output.
const { readFileSync } = require("node:fs");

const task = JSON.parse(readFileSync(0, "utf8"));

async function measure(load) {
  const [began, before] = [performance.now(), process.cpuUsage()];
  await load();
  const { user, system } = process.cpuUsage(before);
  console.log(JSON.stringify({ wall: (performance.now() - began) / 1e3, cpu: (user + system) / 1e6 }));
}

// inChunks sends the rows, size at a time, and keeps atOnce requests under way.
function inChunks(rows, size, atOnce, send) {
  let next = 0;
  const lane = async () => {
    while (next < rows.length) await send(rows.slice(next, (next += size)));
  };
  return Promise.all(Array.from({ length: atOnce }, lane));
}

module.exports = { task, measure, inChunks };
