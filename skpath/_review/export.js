// Write decisions to a CSV file, and read such a file back. `data.header` names the export's columns.

const FIELD_NAMES = [...data.tasks.map((task) => task.name), data.header.tumor];
const FORMULA = new RegExp(data.formula);
const splitNames = (cell) => (cell ?? "").split(";").map((name) => name.trim());

/** Return the sources of which every report in the batch, except screened-out ones, is fully decided. */
function findCompleteSources() {
  const decided = data.reports.filter((report) => !report.isScreenedOut
    && TASK_FIELDS.every((field) => report.decision.values[field] !== null || !report.codes[field].isApplicable));
  const counts = Map.groupBy(decided, (report) => report.source);
  return new Set([...counts].filter(([source, reports]) => reports.length === data.sourceSizes[source]).map(([source]) => source));
}

function buildExportRecord(report, completeSources) {
  const { values, isNotReportable, touched, time } = report.decision;
  const { header } = data;
  const joinNames = (fields) => fields.map((field) => FIELD_NAMES[field]).join("; ");
  const isInBatch = completeSources.has(report.source) && !report.isScreenedOut;
  return [
    ...data.columns.map((name) => [name, report.cells[name]]),
    ...TASK_FIELDS.map((field) => [FIELD_NAMES[field], values[field] ?? ""]),
    [header.tasks, joinNames(TASK_FIELDS.filter((field) => values[field] !== null))],
    [header.row, String(report.row)],
    [header.reportable, isNotReportable ? "no" : hasLabel(report) ? "yes" : ""],
    [header.tumor, values[TUMOR_FIELD] === null ? "" : getTumorId(values[TUMOR_FIELD])],
    [header.time, time ? new Date(time).toISOString() : ""],
    [header.sample, isInBatch ? "batch" : report.isAudit ? "audit" : ""],
    [header.withdrawn, joinNames(touched.filter((field) => values[field] === null))],
    [header.digest, report.digest],
    [header.version, report.version],
  ];
}

/** Download every report of each tumor with a decision, and return the number of reports. */
function downloadExport() {
  const completeSources = findCompleteSources();
  const records = [...tumors.values()].filter((reports) => reports.some((report) => report.decision.time)).flat()
    .sort((first, second) => first.row - second.row).map((report) => buildExportRecord(report, completeSources));
  if (!records.length) return 0;
  const quoteCell = (cell) => `"${FORMULA.test(cell) ? "'" : ""}${cell.replaceAll('"', '""')}"`;
  const rows = [records[0].map(([name]) => name), ...records.map((record) => record.map(([, cell]) => cell))];
  const lines = rows.map((row) => `${row.map(quoteCell).join(",")}\r\n`);
  const link = document.createElement("a");
  // The URL is not revoked: a save dialog may read it much later.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "reviewed.csv";
  link.click();
  storeExportTime();
  return records.length;
}

/** Parse CSV text into a Map for each row. The delimiter is the one before the column of tasks. */
function parseCsv(text) {
  const delimiter = new RegExp(`([,;\\t])"?${data.header.tasks}\\b`).exec(text)?.[1];
  if (!delimiter) return [];
  const cellPattern = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cellPattern)) {
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(cell.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell);
    if (end !== delimiter) rows.push([]);
  }
  const [header, ...records] = rows.slice(Math.max(0, rows.findIndex((row) => row.includes(data.header.tasks))));
  return records.filter((row) => row.some((cell) => cell.trim())).map((row) => new Map(header.map((name, index) => [name.trim(), row[index] ?? ""])));
}

/** Return a function from an export's record to the page's report with the same row and report ID, or text and IDs. */
function createReportMatcher() {
  const computeIdentity = (getCell) => JSON.stringify(
    ["text", "patient_id", "report_id"].map((name) => (getCell(name) ?? "").replace(/[\s\0]+/g, " ").trim().replace(/^0+/, "")));
  const index = Map.groupBy(data.reports, (report) => computeIdentity((name) => report.cells[name]));
  return (record) => {
    // A spreadsheet may truncate a text or change its encoding.
    const sameRow = reportsByRow.get(Number.parseInt(record.get(data.header.row)));
    const hasSameIds = ["report_id", "patient_id", "source"].every((name) => sameRow?.cells[name] === record.get(name));
    if (hasSameIds && sameRow?.cells.report_id && sameRow.version === record.get(data.header.version)) return sameRow;
    const candidates = index.get(computeIdentity((name) => record.get(name))) ?? [];
    const sameTumor = candidates.filter((report) => (report.cells.tumor_id ?? "") === (record.get("tumor_id") ?? ""));
    return candidates.find((report) => String(report.row) === record.get(data.header.row))
      ?? (sameTumor.length === 1 ? sameTumor[0] : undefined);
  };
}

/** Return the value of `field` in `record`: null if undecided, undefined if the page cannot represent it. */
function readValue(record, report, field) {
  const cell = record.get(FIELD_NAMES[field]) ?? "";
  if (!cell) return splitNames(record.get(data.header.tasks)).includes(FIELD_NAMES[field]) ? NOT_CODED : null;
  if (field !== TUMOR_FIELD) return findChoice(data.tasks[field], cell)?.label ?? (data.tasks[field].kind ? undefined : cell);
  const reports = data.hasPatients ? patients.get(report.patient) : data.reports;
  return reports.flatMap(({ tumor, row }) => [tumor, `n${row}`]).find((key) => getTumorId(key) === cell);
}

/** Merge an export into the page, where the later decision of a field wins, and return a summary. */
function importExport(text) {
  const records = parseCsv(text);
  if (!records.length) return "That file is not an export of a review page.";
  const findReport = createReportMatcher();
  const changes = [];
  let unmatchedCount = 0;
  let invalidCount = 0;
  for (const record of records) {
    const report = findReport(record);
    unmatchedCount += report ? 0 : 1;
    if (!report) continue;
    // An export without times is older than any decision on the page.
    const time = Date.parse(record.get(data.header.time)) || 1;
    const { decision } = report;
    const isNewer = time > decision.time;
    const withdrawn = splitNames(record.get(data.header.withdrawn));
    const values = FIELDS.map((field) => {
      const value = readValue(record, report, field);
      invalidCount += value === undefined ? 1 : 0;
      const isStated = value !== undefined && (value !== null || withdrawn.includes(FIELD_NAMES[field]));
      return isStated && (isNewer || !decision.touched.includes(field)) ? value : decision.values[field];
    });
    const isNotReportable = TASK_FIELDS.every((field) => values[field] === NOT_CODED)
      && (isNewer ? record.get(data.header.reportable) === "no" : decision.isNotReportable);
    if (isNotReportable !== decision.isNotReportable || values.some((value, field) => value !== decision.values[field])) {
      changes.push([report, { values, isNotReportable, time: Math.max(time, decision.time + 1) }]);
    }
  }
  commitChanges(changes, "Loaded an export", 0);
  return [
    `Loaded new decisions for ${formatCount(changes.length, "report")}.`,
    unmatchedCount && `Skipped ${formatCount(unmatchedCount, "report")} that this page does not have.`,
    invalidCount && `Skipped ${formatCount(invalidCount, "invalid code or tumor", "invalid codes or tumors")}.`,
  ].filter(Boolean).join(" ");
}
