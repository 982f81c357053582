// /docs: renders the OpenAPI document.

import { fill, h } from "./dom.js";
import { card, loader, table } from "./widgets.js";

const KEYS = { accountKey: "An account's key", adminKey: "An admin key" };

const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** A schema's type in a few words, with links to the models that it names. */
function type(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return h("a", { href: `#${name}`, onclick: () => (document.getElementById(name).open = true) }, name);
  }
  const options = (schema.anyOf ?? schema.oneOf)?.map(type) ?? schema.enum ?? (schema.const && [schema.const]);
  if (options) return options.map((option, index) => [index > 0 && " | ", option]);
  if (schema.type === "array") return schema.items ? ["list of ", type(schema.items)] : `list of ${schema.maxItems}`;
  return schema.properties ? Object.keys(schema.properties).join(", ") : (schema.format ?? schema.type ?? "any");
}

const fields = (rows) =>
  table({
    Name: (each) => [h("code", {}, each.name), each.in && h("span", { class: "quiet small" }, ` ${each.in}`)],
    Type: (each) => type(each.schema),
    Meaning: (each) => [prose(each.description), each.schema.default != null && ` Default: ${JSON.stringify(each.schema.default)}.`],
  }, rows);

const bodies = (label, content = { "no body": {} }) =>
  Object.entries(content).map(([media, { schema }]) => h("p", {}, h("strong", {}, `${label} `), h("code", {}, media), schema && [" ", type(schema)]));

const operation = ({ path, method, summary, security, parameters, requestBody, responses }) =>
  h("details", { class: "entry" },
    h("summary", {}, h("span", { class: "tag" }, method.toUpperCase()), h("code", {}, path), h("span", { class: "quiet" }, prose(summary))),
    h("div", { class: "stack" },
      h("p", {}, h("strong", {}, "Needs "), security.length ? [KEYS[Object.keys(security[0])[0]], ", as ", h("code", {}, "Authorization: Bearer KEY")] : "No key"),
      parameters.length > 0 && fields(parameters),
      requestBody && bodies("Takes", requestBody.content),
      Object.entries(responses).map(([status, { content }]) => bodies(status === "default" ? "Errors" : status, content))));

const model = ([name, schema]) =>
  h("details", { class: "entry", id: name },
    h("summary", {}, h("code", {}, name)),
    schema.properties
      ? fields(Object.entries(schema.properties).map(([name, schema]) => ({ name, schema, description: schema.description })))
      : h("p", {}, type(schema)));

fill(document.querySelector("main"), loader(async () => {
  const { info, paths, components } = await (await fetch("openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, rest]) => ({ path, method, ...rest })));
  const tags = [...new Set(operations.map((each) => each.tags[0]))];
  return [
    h("div", {}, h("h1", {}, "API reference"), h("p", { class: "quiet" }, info.summary)),
    tags.map((tag) => card(tag, h("div", {}, operations.filter((each) => each.tags[0] === tag).map(operation)))),
    card("Models", h("div", {}, Object.entries(components.schemas).map(model))),
  ];
}));
