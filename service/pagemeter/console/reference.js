// /docs: shows the OpenAPI document in Scalar, with everything that would call another origin off.

Scalar.createApiReference("#reference", {
  url: "openapi.json",
  // A proxy may serve the API under a prefix.
  servers: [{ url: new URL(".", location.href).href.replace(/\/$/, "") }],
  withDefaultFonts: false,
  telemetry: false,
  agent: { disabled: true },
  mcp: { disabled: true },
  showDeveloperTools: "never",
  hideClientButton: true,
  hideModels: true,
  // Its generated snippets cannot send a file. Each route has its own samples.
  hiddenClients: true,
  documentDownloadType: "direct",
  orderSchemaPropertiesBy: "preserve",
});
