// Map keys and clicks to actions, and start the page. No printable key is a shortcut.

const ALT_SHORTCUTS = {
  a: ["accept-report"], t: ["accept-tumor"], n: ["not-coded"], r: ["not-reportable"], m: ["select-tumor-field"],
  q: ["choose-alternative", 0], w: ["choose-alternative", 1], u: ["undo"], x: ["export"], k: ["search"],
};
const NAVIGATION_KEYS = {
  ArrowUp: ["move-selection", -1], ArrowDown: ["move-selection", 1], ArrowLeft: ["step-report", -1], ArrowRight: ["step-report", 1],
  PageUp: ["scroll", -1], PageDown: ["scroll", 1], Escape: ["cancel"],
};
/** The actions for which a double click or a held key means several steps. */
const REPEATABLE_ACTIONS = new Set(["step-report", "move-selection", "scroll"]);

function findShortcut(event) {
  if (event.altKey) {
    // On macOS, Option changes `key` to a symbol; `code` is the position on a US keyboard.
    return ALT_SHORTCUTS[(/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase()];
  }
  if (event.target.matches("select, #search")) return undefined;
  if (event.key === "Enter") return event.target.matches("button, summary") ? undefined : [pendingConfirmation ? "confirm" : "accept-field"];
  return input.value && ["ArrowLeft", "ArrowRight"].includes(event.key) ? undefined : NAVIGATION_KEYS[event.key];
}

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.isComposing) return;
  const [action, value] = findShortcut(event) ?? [];
  if (action) {
    event.preventDefault();
    if (!event.repeat || REPEATABLE_ACTIONS.has(action)) ACTIONS[action](value);
  } else if (event.repeat && event.key === "Enter") {
    event.preventDefault();
  } else if (event.target.matches("select, #search")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "search")) input.focus();
  } else if (/^\S$/u.test(event.key) || event.key === "Dead") {
    input.focus();
  }
}

function handleClick(event) {
  const { action, value } = event.target.closest("[data-action]")?.dataset ?? {};
  if (action) event.preventDefault();
  if (action && (event.detail <= 1 || REPEATABLE_ACTIONS.has(action))) ACTIONS[action](value);
  // A clicked button must not keep the focus, or Enter and Space would activate it again.
  if (event.detail && (action || event.target.closest("summary"))) document.activeElement.blur();
}

function handleFilterChange(event) {
  const visible = listVisibleReports();
  if (!visible.includes(cursor.report)) selectReport(visible[0]);
  // Letters typed while a list has the focus would change the filter.
  if (event.target.matches("select:hover")) event.target.blur();
  refreshPage();
}

async function handleFileChange(event) {
  const [file] = event.target.files;
  if (!file) return;
  const message = importExport(await file.text());
  event.target.value = "";
  selectNextOpenField();
  refreshPage(message);
}

function startPage() {
  restoreDecisions();
  addFilterOptions("reason-filter", data.reports.filter((report) => report.isQueued).flatMap(listReasons));
  document.addEventListener("keydown", handleKeyDown);
  document.addEventListener("click", handleClick);
  getElement("filters").addEventListener("input", handleFilterChange);
  getElement("file").addEventListener("change", handleFileChange);
  input.addEventListener("input", () => {
    setPendingConfirmation(null);
    showMessage("");
    updateMatches();
  });
  window.addEventListener("storage", () => {
    restoreDecisions();
    renderPage();
  });
  window.addEventListener("beforeunload", (event) => {
    if (countUnexported() || (storageState.hasFailed && data.reports.some(hasDecision))) event.preventDefault();
  });
  selectReport(listVisibleReports()[0]);
  selectNextOpenField();
  const restoredCount = data.reports.filter(hasDecision).length;
  const otherCount = listOtherDecisions().unexported.length;
  refreshPage([
    restoredCount && `Restored the decisions for ${formatCount(restoredCount, "report")}.`,
    otherCount && `Another review page has decisions for ${formatCount(otherCount, "report")} that are not exported. Open it to export them.`,
  ].filter(Boolean).join(" "));
}

if (data.reports.length) {
  startPage();
} else {
  const counts = `${formatCount(data.acceptedCount, "report")} accepted, ${data.screenedOutCount.toLocaleString("en")} not reportable`;
  getElement("case").append(createElement("h2", "", `Nothing to review: ${counts}.`));
  for (const control of document.querySelectorAll("button, input, select")) control.disabled = true;
}
