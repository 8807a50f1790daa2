// Render, search and filter the list of reports.

const getElement = (id) => document.getElementById(id);
const formatCount = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/** Create an element. Strings among `children` become text nodes, so that they are never parsed as HTML. */
function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function formatTumor(key, { cells, row }) {
  if (key.startsWith("n")) return `New tumor ${key.slice(1)}`;
  return getTumorId(key) ? `Tumor ${getTumorId(key)}` : cells.report_id || `Row ${row}, no tumor ID`;
}

function formatTumorTitle(report) {
  const tumor = formatTumor(getTumor(report), report);
  return report.cells.patient_id?.trim() ? `Patient ${report.cells.patient_id} · ${tumor}` : tumor;
}

const formatReport = ({ cells, row }) => cells.report_id || cells.date || `Row ${row}`;
const isInQueue = (report) => report.isQueued || report.decision.time > 0;
const hasConflict = (report) => TASK_FIELDS.some((field) => report.decision.values[field] && listTumorLabels(report, field).length > 1);

function getSite(report) {
  const field = findTask("subsite");
  return parseSite(field, report.decision.values[field] || report.codes[field]?.code);
}

function listReasons(report) {
  const ofCodes = report.codes.filter((code) => code.isRequired).map((code) => code.reason);
  return [...report.reasons, report.linkReason, ...ofCodes].filter(Boolean);
}

const STATE_FILTERS = {
  "": (report) => isInQueue(report) || Boolean(getElement("search").value.trim()),
  open: (report) => !isDone(report),
  done: (report) => hasDecision(report) && isDone(report),
  audit: (report) => report.isAudit,
  conflict: hasConflict,
  excluded: isExcluded,
  accepted: (report) => !isInQueue(report) && !report.isScreenedOut,
};

/** Return the reports that pass the filters, in the order of the list. */
function listVisibleReports() {
  const [query, site, reason, state] = ["search", "site-filter", "reason-filter", "state-filter"].map((id) => getElement(id).value);
  const needle = query.trim().toLowerCase();
  const hasId = (report) => data.columns.some((name) => name !== "text" && report.cells[name].toLowerCase().includes(needle));
  return [...tumors.values()].flat().filter((report) => STATE_FILTERS[state](report) && (!needle || hasId(report))
    && (!site || getSite(report) === site) && (!reason || listReasons(report).includes(reason)));
}

function addFilterOptions(id, values, formatValue = (value) => value) {
  const select = getElement(id);
  const present = new Set([...select.options].map((option) => option.value));
  for (const value of [...new Set(values)].filter(Boolean).sort()) {
    if (!present.has(value)) select.append(new Option(formatValue(value), value));
  }
  select.disabled = select.length === 1;
}

let renderedGrouping;

/** Create the list's elements. Only a move between tumors changes them. */
function buildQueue() {
  const grouping = data.reports.map(getTumor).join();
  if (grouping === renderedGrouping) return;
  renderedGrouping = grouping;
  const sections = document.createDocumentFragment();
  for (const reports of tumors.values()) {
    for (const report of reports) {
      report.button = createElement("button", "", formatReport(report), report.isAudit && createElement("span", "badge", "audit"));
      Object.assign(report.button.dataset, { action: "select-report", value: report.row });
      report.button.tabIndex = -1;
    }
    const title = createElement("h2", "", formatTumorTitle(reports[0]));
    title.title = title.textContent;
    sections.append(createElement("section", "", title, ...reports.map((report) => report.button)));
  }
  getElement("queue").replaceChildren(sections);
}

function renderQueue() {
  buildQueue();
  const visible = new Set(listVisibleReports());
  for (const reports of tumors.values()) {
    reports[0].button.parentElement.toggleAttribute("hidden", !reports.some((report) => visible.has(report)));
    for (const report of reports) {
      const state = !isDone(report) ? "open" : hasConflict(report) ? "conflict" : hasDecision(report) ? "done" : "automatic";
      const className = report === cursor.report ? `${state} current` : state;
      if (report.button.className !== className) report.button.className = className;
      report.button.toggleAttribute("hidden", !visible.has(report));
    }
  }
  cursor.report.button.scrollIntoView({ block: "nearest" });
  getElement("visible-count").textContent = visible.size ? formatCount(visible.size, "report") : "No report matches";
  addFilterOptions("site-filter", data.reports.map(getSite), (site) => `${site} ${data.siteNames[site] ?? ""}`);
}

function renderProgress() {
  const queue = data.reports.filter((report) => report.isQueued || !isDone(report));
  const doneCount = queue.filter(isDone).length;
  const conflictCount = [...tumors.values()].filter((reports) => reports.some(hasConflict)).length;
  Object.assign(getElement("bar"), { max: queue.length, value: doneCount });
  getElement("progress").textContent = [
    `${doneCount.toLocaleString("en")} of ${formatCount(queue.length, "report")} reviewed`,
    `${data.acceptedCount.toLocaleString("en")} accepted automatically`,
    data.screenedOutCount && `${data.screenedOutCount.toLocaleString("en")} not reportable`,
    conflictCount && `${formatCount(conflictCount, "tumor")} with conflicting decisions`,
  ].filter(Boolean).join(" · ");
  const unexportedCount = countUnexported();
  document.querySelector("[data-action=free-storage]").hidden = !storageState.hasFailed;
  getElement("storage").classList.toggle("warning", storageState.hasFailed || unexportedCount > 0);
  getElement("storage").textContent = storageState.hasFailed
    ? "This browser cannot store decisions: export before you close the page"
    : unexportedCount ? `${formatCount(unexportedCount, "report")} to export`
      : data.reports.some(hasDecision) ? "Decisions are kept in this browser" : "";
}
