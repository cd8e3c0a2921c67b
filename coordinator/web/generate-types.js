// Writes generated/messages.d.ts: the protocol's messages, in the JSON form of common/json.h.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const folder = "../../proto/rankwise/v1";
const scalars = { string: "string", bool: "boolean", bytes: "Bytes" };

const nameOf = (type) => type.fullName.replace(".rankwise.v1.", "").replaceAll(".", "");

function typeOf(field) {
  const type = field.resolve().resolvedType;
  const name = type ? nameOf(type) : (scalars[field.type] ?? "number");
  if (field.repeated) return `${name}[]`;
  return field.partOf || type instanceof protobuf.Type ? `${name} | null` : name;
}

function declare(item) {
  if (item instanceof protobuf.Enum) {
    const names = Object.keys(item.values).map((name) => `"${name.toLowerCase()}"`);
    return [`export type ${nameOf(item)} = ${names.join(" | ")};`];
  }
  const nested = (item.nestedArray ?? []).flatMap(declare);
  if (!(item instanceof protobuf.Type)) return nested;
  const fields = item.fieldsArray.map((field) => `  ${field.name}: ${typeOf(field)};`);
  return [`export interface ${nameOf(item)} {`, ...fields, "}", ...nested];
}

const root = new protobuf.Root();
for (const file of readdirSync(folder)) {
  protobuf.parse(readFileSync(`${folder}/${file}`, "utf8"), root, { keepCase: true });
}
const lines = ["export type Bytes = string | { base64: string };", ...declare(root), ""];
mkdirSync("generated", { recursive: true });
writeFileSync("generated/messages.d.ts", lines.join("\n"));
