const { setTimeout: sleep } = require("node:timers/promises");
const { DynamicsWebApi } = require("dynamics-web-api");
const { task, measure, inChunks } = require("./worker.cjs");

const collection = `${task.table}s`;
// The library leaves logging in to its caller, so it gets the emulator's standing token.
const api = new DynamicsWebApi({ serverUrl: task.url, dataApi: { version: "9.2" }, onTokenRefresh: async () => "emulator" });

function target(row) {
  const type = { "@odata.type": `Microsoft.Dynamics.CRM.${task.table}` };
  if (task.op !== "upsert") return { ...type, ...row };
  const { [task.key]: key, ...rest } = row;
  return { ...type, "@odata.id": `${collection}(${task.key}='${key}')`, ...rest };
}

function send(rows) {
  if (task.op === "delete") {
    // DeleteMultiple is for elastic tables only.
    api.startBatch();
    rows.forEach((row) => api.deleteRecord({ collection, key: row[task.id] }));
    return api.executeBatch();
  }
  const message = { insert: "CreateMultiple", upsert: "UpsertMultiple", update: "UpdateMultiple" }[task.op];
  return api.callAction({ collection, actionName: `Microsoft.Dynamics.CRM.${message}`, action: { Targets: rows.map(target) } });
}

async function sendPatiently(rows) {
  for (;;) {
    try {
      return await send(rows);
    } catch (caught) {
      const error = [caught].flat()[0];
      if (error.status !== 429) throw caught;
      // Retry-After is rounded up to a real second, which a speed-up would stretch. Coming back early costs nothing.
      await sleep(1000 * (error.headers["retry-after"] - 1 + 1 / task.speedup));
    }
  }
}

measure(() => inChunks(task.rows, 100, task.setting, sendPatiently));
