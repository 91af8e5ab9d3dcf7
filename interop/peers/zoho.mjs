import { join } from "node:path";
import * as zoho from "@zohocrm/nodejs-sdk-8.0";
import { task, measure, inChunks } from "./worker.cjs";

const { HOME, CLIENT_ID, CLIENT_SECRET, REFRESH_TOKEN } = process.env;

async function login() {
  const token = new zoho.OAuthBuilder().clientId(CLIENT_ID).clientSecret(CLIENT_SECRET).refreshToken(REFRESH_TOKEN).findUser(false).build();
  await (await new zoho.InitializeBuilder())
    .environment(new zoho.Environment(task.url, `${task.url}/oauth/v2/token`, task.url))
    .SDKConfig(new zoho.SDKConfigBuilder().updateAPIDomain(false).build())
    .store(new zoho.FileStore(join(HOME, "tokens.txt")))
    .resourcePath(HOME)
    .token(token)
    .initialize();
}

function record(row) {
  const r = new zoho.Record.Record();
  for (const [name, value] of Object.entries(row)) r.addKeyValue(name, name === task.id ? BigInt(value) : value);
  return r;
}

async function send(rows) {
  const records = new zoho.Record.RecordOperations(task.table);
  if (task.op === "delete") {
    const parameters = new zoho.ParameterMap();
    await parameters.add(zoho.Record.DeleteRecordsParam.IDS, rows.map((row) => row[task.id]).join());
    return records.deleteRecords(parameters);
  }
  const body = new zoho.Record.BodyWrapper();
  await body.setData(rows.map(record));
  if (task.op === "upsert") await body.setDuplicateCheckFields([task.key]);
  return records[{ insert: "createRecords", upsert: "upsertRecords", update: "updateRecords" }[task.op]](body);
}

await measure(async () => {
  await login();
  // The first call fetches the token and the fields, which calls made at once would each do again.
  await send(task.rows.slice(0, 1));
  await inChunks(task.rows.slice(1), 100, task.setting, send);
});
