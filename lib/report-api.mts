export * from "./report-api.js"
