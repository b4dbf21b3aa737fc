/** The series use Okabe and Ito's colours, which colour-blind readers can distinguish. */
export const PAGE_STYLE = `
:root {
  color-scheme: light dark;
  --paper: #fff; --ink: #1b1f24; --quiet: #59616b; --rule: #d9dde2; --wash: #f1f3f5; --bad: #a63f00;
  --good-wash: #cfe6f5; --bad-wash: #f9cfae;
  --c0: #0072b2; --c1: #e69f00; --c2: #009e73; --c3: #cc79a7; --c4: #56b4e9; --c5: #d55e00;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --paper: #14171b; --ink: #e8eaed; --quiet: #a3abb5; --rule: #343a42; --wash: #23282e; --bad: #ffa466;
    --good-wash: #16405c; --bad-wash: #74380a; --c0: #2b8fd0; --c4: #9ad6f7;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1120px; margin: auto; padding: 28px 16px; overflow-wrap: anywhere; }
h1 { margin: 0 0 6px; font-size: 23px; line-height: 1.3; }
main > p { margin: 0; font-size: 17px; }
details { margin-top: 8px; font-size: 14px; }
:not(details) + details { margin-top: 32px; }
details section { margin: 16px 0; }
details p { margin: 4px 0; font-size: 13px; }
pre { margin: 8px 0 16px; padding: 8px 12px; background: var(--wash); border-radius: 6px; overflow-x: auto; }
summary { color: var(--quiet); cursor: pointer; }
h2 { margin: 36px 0 8px; font-size: 19px; break-after: avoid; }
h3 { margin: 0 0 4px; font-size: 14px; break-after: avoid; }
.lead { margin: 0 0 14px; break-after: avoid; }
.quiet, .aside, figcaption, .notes, thead { color: var(--quiet); }
.bad { color: var(--bad); font-weight: 600; }
.notes { padding-left: 18px; font-size: 13px; }
.gate { padding: 10px 12px 10px 30px; border: 1px solid; border-radius: 6px; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 14px 4px 0; text-align: left; vertical-align: baseline; font-weight: 400; }
thead th { font-size: 13px; overflow-wrap: normal; }
table, figure { break-inside: avoid; }
.grid { margin-top: 16px; overflow-x: auto; }
.grid th, .grid td { padding: 5px 10px; border-bottom: 1px solid var(--rule); }
.grid thead th { min-width: 4.5em; color: var(--ink); font-size: inherit; font-weight: 650; overflow-wrap: anywhere; }
.grid tbody { overflow-wrap: normal; }
.aside { margin-left: 4px; font-size: smaller; white-space: nowrap; }
td:has(.good) { background: var(--good-wash); font-weight: 700; }
section .grid table, .list table { width: auto; min-width: 40%; }
.list tbody tr, .statistics tbody tr { border-top: 1px solid var(--rule); }
.list tbody th { min-width: min(9em, 18vw); }
.list td { min-width: 5em; }
.statistics table { table-layout: fixed; }
.statistics thead th:last-child { width: 26%; }
.statistics td { padding-left: 4px; }
.statistics td:last-child span { display: block; font-size: 12px; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(300px, 100%), 1fr)); gap: 22px 28px; }
figure { margin: 0; }
figure > svg { display: block; width: 100%; max-width: 440px; height: auto; font-size: 11px; }
figcaption, .legend { font-size: 12px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 2px 0; padding: 0; list-style: none; }
.legend svg { margin-right: 5px; }
@media screen and (max-width: 720px) {
  h1 { font-size: 19px; }
  main > p { font-size: 15px; }
  .grid, .list, .statistics { font-size: 12px; }
  .grid th, .grid td { padding: 4px 3px; }
  .aside { display: block; margin: 0; font-size: inherit; white-space: normal; }
  .list td, .list th { padding-right: 8px; }
  .statistics { overflow-x: auto; }
  .statistics table { min-width: 560px; }
}
@media print {
  :root { color-scheme: light; print-color-adjust: exact; }
  body, details { font-size: 12px; }
  main { padding: 0; }
  details::details-content { content-visibility: visible; }
}
`
