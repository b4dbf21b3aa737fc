export * from "./sandbox-api.js"
