// Drives the Zoho emulator with Zoho's own SDK, which decodes each reply against its models of the API.
import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import * as zoho from "@zohocrm/nodejs-sdk-8.0";

const { URL: base, HOME, CLIENT_ID, CLIENT_SECRET, REFRESH_TOKEN, ZIP } = process.env;

// By default the SDK keeps its tokens and its cache beside node_modules.
async function login() {
  const token = new zoho.OAuthBuilder().clientId(CLIENT_ID).clientSecret(CLIENT_SECRET).refreshToken(REFRESH_TOKEN).findUser(false).build();
  await (await new zoho.InitializeBuilder())
    .environment(new zoho.Environment(base, `${base}/oauth/v2/token`, base))
    .SDKConfig(new zoho.SDKConfigBuilder().updateAPIDomain(false).build())
    .store(new zoho.FileStore(join(HOME, "tokens.txt")))
    .resourcePath(HOME)
    .token(token)
    .initialize();
}

// build calls an SDK object's setters, some of which are asynchronous.
async function build(Model, members) {
  const model = new Model();
  for (const [name, value] of Object.entries(members)) await model[`set${name}`](value);
  return model;
}

async function fill(map, ...entries) {
  for (const [key, value] of entries) await map.add(key, value);
  return map;
}

function record(values) {
  const r = new zoho.Record.Record();
  for (const [name, value] of Object.entries(values)) r.addKeyValue(name, value);
  return r;
}

const body = (rows, more) => build(zoho.Record.BodyWrapper, { Data: rows.map(record), ...more });
const codes = (response) => response.getObject().getData().map((answer) => answer.getCode().getValue());

async function query(text) {
  const request = await build(zoho.Coql.BodyWrapper, { SelectQuery: text });
  return (await new zoho.Coql.CoqlOperations().getRecords(request)).getObject();
}

async function writeAndReadBack() {
  const widgets = new zoho.Record.RecordOperations("Widgets");
  const at = new Date("2026-03-04T09:15:00Z");
  const inserted = await widgets.createRecords(await body([
    { Name: "O'Neil-Å", External_Id: "K1", Quantity: 7, Price: 1840.25, Barcode: 123456789012345678n, In_Stock: true, Inspected_At: at, Regions: [new zoho.Choice("North")] },
    { Name: "Twin", External_Id: "K1" },
    { Name: "Bad", Email: "bo@" },
  ]));
  assert.equal(inserted.getStatusCode(), 207);
  assert.deepEqual(codes(inserted), ["SUCCESS", "DUPLICATE_DATA", "INVALID_DATA"]);
  const id = inserted.getObject().getData()[0].getDetails().get("id");

  const upserted = await widgets.upsertRecords(await body(
    [{ Name: "O'Neil-Å", External_Id: "K1", Notes: "seen" }, { Name: "Gone", External_Id: "K2", Parent_Widget: record({ id: BigInt(id) }) }],
    { DuplicateCheckFields: ["External_Id"] },
  ));
  const answers = upserted.getObject().getData();
  assert.deepEqual(answers.map((answer) => answer.getAction().getValue()), ["update", "insert"]);
  assert.deepEqual(codes(await widgets.updateRecords(await body([{ id: BigInt(id), Quantity: 8 }]))), ["SUCCESS"]);

  const fields = [zoho.Record.GetRecordsParam.FIELDS, "Name,Barcode,Inspected_At,Parent_Widget,Owner"];
  const [child, parent] = (await widgets.getRecords(await fill(new zoho.ParameterMap(), fields))).getObject().getData();
  assert.equal(String(child.getKeyValue("Parent_Widget").getId()), String(id));
  assert.equal(String(parent.getKeyValue("Barcode")), "123456789012345678");
  assert.deepEqual(parent.getKeyValue("Inspected_At"), at);

  const ids = [zoho.Record.DeleteRecordsParam.IDS, `${child.getId()},7`];
  assert.deepEqual(codes(await widgets.deleteRecords(await fill(new zoho.ParameterMap(), ids))), ["SUCCESS", "INVALID_DATA"]);

  const found = await query("select Price from Widgets where Name = 'O''Neil-Å'");
  assert.deepEqual(found.getData().map((r) => r.getKeyValue("Price")), [1840.25]);
  assert.equal((await query("select Price from Widgets")).getCode().getValue(), "SYNTAX_ERROR");
}

async function bulkWrite() {
  const { BulkWriteOperations, FieldMapping, FileBodyWrapper, RequestWrapper, Resource, UploadFileHeader } = zoho.BulkWrite;
  const jobs = new BulkWriteOperations();
  const [org] = (await new zoho.Org.OrgOperations().getOrganization()).getObject().getOrg();
  const uploaded = await jobs.uploadFile(
    await build(FileBodyWrapper, { File: new zoho.StreamWrapper("leads.zip", createReadStream(ZIP)) }),
    await fill(new zoho.HeaderMap(), [UploadFileHeader.FEATURE, "bulk-write"], [UploadFileHeader.X_CRM_ORG, org.getZgid()]),
  );
  const resource = await build(Resource, {
    Type: new zoho.Choice("data"),
    Module: await build(zoho.Modules.MinifiedModule, { APIName: "Leads" }),
    FileId: String(uploaded.getObject().getDetails().get("file_id")),
    FileNames: ["leads.csv"],
    FieldMappings: await Promise.all(["Last_Name", "Email"].map((APIName, Index) => build(FieldMapping, { APIName, Index }))),
  });
  const created = await jobs.createBulkWriteJob(await build(RequestWrapper, { Operation: new zoho.Choice("insert"), Resource: [resource] }));

  let job;
  do job = (await jobs.getBulkWriteJobDetails(String(created.getObject().getDetails().get("id")))).getObject();
  while (job.getStatus() !== "COMPLETED");
  const file = job.getResource()[0].getFile();
  assert.deepEqual([file.getAddedCount(), file.getSkippedCount()], [1, 1]);
  const result = await jobs.downloadBulkWriteResult(job.getResult().getDownloadUrl());
  assert.match((await result.getObject()).getFile().getName(), /^\d+\.zip$/);
}

await login();
await writeAndReadBack();
await bulkWrite();
