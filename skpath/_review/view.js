// Render the selected report's tumor and codes.

const RUNNER_UP_KEYS = ["Q", "W"];

function createButton(className, action, value, ...children) {
  const button = createElement("button", className, ...children);
  Object.assign(button.dataset, { action, value });
  return button;
}

/** Split `text` into strings and marks. Offsets count code points, as in Python, and spans may overlap. */
function highlightSpans(text, spans, maxWeight) {
  const characters = Array.from(text.replace(/\r(?!\n)|[\v\f]/g, "\n"));
  const offsets = [...new Set([0, characters.length, ...spans.flatMap(([, start, end]) => [start, end])])]
    .sort((first, second) => first - second);
  return offsets.slice(1).map((stop, index) => {
    const segment = characters.slice(offsets[index], stop).join("");
    const weights = spans.filter(([, start, end]) => start < stop && stop <= end).map((span) => span[3]);
    return weights.length ? createElement("mark", Math.max(...weights) >= maxWeight / 2 ? "strong" : "", segment) : segment;
  });
}

function describeReportState(report) {
  if (isExcluded(report)) return report.decision.isNotReportable ? "not reportable" : "screened out as not reportable";
  if (!isDone(report)) return "to review";
  const labels = TASK_FIELDS.map((field) => getDisplayedValue(report, field)).filter(Boolean);
  const state = hasDecision(report) ? "reviewed" : report.isEarlier ? "earlier run" : "accepted";
  return `${state}: ${labels.join(", ") || "not coded"}`;
}

function createReportCard(report, index, reports) {
  const { cells } = report;
  const isCurrent = report === cursor.report;
  const evidence = cursor.report.codes[cursor.field]?.spans ?? [];
  const spans = evidence.filter(([row]) => row === report.row);
  const facts = [`Report ${index + 1} of ${reports.length}`, cells.report_id, cells.date, cells.source, describeReportState(report)];
  const summary = createElement("summary", "", facts.filter(Boolean).join(" · "),
    !isCurrent && createButton("link", "select-report", report.row, "Edit codes"));
  const extras = data.keep.filter((name) => cells[name]).map((name) => createElement("span", "", createElement("b", "", name), " ", cells[name]));
  const text = createElement("pre", "");
  const card = createElement("details", isCurrent ? "current" : "", summary, extras.length && createElement("p", "extras", ...extras), text);
  const renderText = () => {
    if (!text.hasChildNodes()) text.append(...highlightSpans(cells.text || "(no text)", spans, Math.max(...evidence.map((span) => span[3]))));
  };
  card.open = isCurrent || spans.length > 0;
  card.addEventListener("toggle", renderText);
  if (card.open) renderText();
  return card;
}

function renderCase() {
  const main = getElement("case");
  const otherTumors = new Set(patients.get(cursor.report.patient).map(getTumor)).difference(new Set([getTumor(cursor.report)]));
  main.replaceChildren(
    createElement("h2", "", formatTumorTitle(cursor.report)),
    ...getSiblings(cursor.report).map(createReportCard),
    ...[...otherTumors].flatMap((key) => [
      createElement("h3", "", `Same patient · ${formatTumor(key, tumors.get(key)[0])}`), ...tumors.get(key).map(createReportCard),
    ]),
  );
  main.scrollTop = 0;
  const card = main.querySelector(".current");
  card.querySelector("summary").scrollIntoView({ block: "nearest" });
  const focus = card.querySelector("mark.strong") ?? card.querySelector("mark") ?? card;
  if (focus.getBoundingClientRect().bottom > main.getBoundingClientRect().bottom) {
    main.scrollTop += focus.getBoundingClientRect().top - main.getBoundingClientRect().top - (focus === card ? 40 : main.clientHeight / 2);
  }
}

function getDisplayedName(field, label) {
  const behaviorField = findTask("behavior");
  const behavior = data.tasks[behaviorField]?.byLabel.get(getDisplayedValue(cursor.report, behaviorField))?.code;
  return getName(data.tasks[field], label, behavior);
}

function createCodeParts(label, name, probability) {
  // A code is never shown as certain.
  const percent = probability == null ? "" : probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
  return [createElement("b", "", label), createElement("span", "name", name), createElement("span", "probability", percent)];
}

/** Return the [label, probability] pairs that the model offers besides the displayed code. */
function listAlternatives(field) {
  const { code, probability, others } = cursor.report.codes[field];
  return [[code, probability], ...others].filter(([label]) => label && label !== getDisplayedValue(cursor.report, field));
}

/** Return the tumors that the selected report can move to, as choices. */
function listTumorChoices(query) {
  const { report } = cursor;
  const needle = query.trim().toLowerCase();
  const candidates = data.hasPatients || !needle ? patients.get(report.patient) : data.reports;
  const keys = new Set(candidates.flatMap((candidate) => [candidate.tumor, getTumor(candidate)]));
  const choices = [...keys].filter((key) => key !== getTumor(report) && getTumorId(key)).map((key) => {
    const member = tumors.get(key)?.[0] ?? report;
    const field = Math.max(0, findTask("subsite"));
    const label = getDisplayedValue(member, field) ?? "";
    return { label: key, code: formatTumor(key, member), name: `${label} ${getName(data.tasks[field], label)}` };
  });
  const newKey = [report, ...data.reports].map(({ row }) => `n${row}`).find((key) => !tumors.has(key));
  if (newKey) choices.push({ label: newKey, code: "New tumor", name: "a separate primary" });
  return choices.filter(({ code }) => code.toLowerCase().includes(needle)).slice(0, MAX_MATCHES);
}

function describeFieldState(report, field) {
  const value = report.decision.values[field];
  if (isOpen(report, field)) return ["open", "to review"];
  if (field === TUMOR_FIELD) return value === null ? ["", ""] : ["done", isMoved(report) ? "✓ moved" : "✓ confirmed"];
  if (value === null) return ["", isExcluded(report) ? "" : report.isEarlier ? "earlier run" : report.codes[field].isApplicable ? "automatic" : "does not apply"];
  if (value === NOT_CODED) return ["done", report.decision.isNotReportable ? "✓ not reportable" : "✓ not coded"];
  return ["done", isCorrected(report, field) ? "✓ corrected" : "✓ accepted"];
}

function createTaskContent(field) {
  const { report } = cursor;
  const { code, probability, reason } = report.codes[field];
  const label = getDisplayedValue(report, field);
  const conflicts = listTumorLabels(report, field).filter((other) => label && other !== label);
  const notes = [
    isOpen(report, field) && (label && label !== code ? "your correction for this tumor" : !report.reasons.includes(reason) && reason),
    conflicts.length && `you gave ${conflicts.join(", ")} to another report of this tumor`,
  ];
  const alternatives = field === cursor.field ? listAlternatives(field).slice(0, RUNNER_UP_KEYS.length) : [];
  return [
    createElement("p", "choice", ...createCodeParts(label || "—", getDisplayedName(field, label), label === code ? probability : null)),
    ...notes.filter(Boolean).map((note) => createElement("p", "reason", note)),
    ...alternatives.map(([other, otherProbability], rank) => createButton("choice", "choose-alternative", rank,
      ...createCodeParts(other, getDisplayedName(field, other), otherProbability), createElement("kbd", "", `Alt+${RUNNER_UP_KEYS[rank]}`))),
  ];
}

function createTumorContent() {
  const { report } = cursor;
  const targets = cursor.field === TUMOR_FIELD ? listTumorChoices("") : [];
  return [
    createElement("p", "choice", ...createCodeParts(formatTumor(getTumor(report), report), "")),
    isOpen(report, TUMOR_FIELD) && createElement("p", "reason", report.linkReason),
    ...targets.map(({ label, code, name }) => createButton("choice", "move-report", label, "Move to", ...createCodeParts(code, name))),
  ];
}

function createFieldCard(field) {
  const [style, state] = describeFieldState(cursor.report, field);
  const title = createElement("h3", "", data.tasks[field]?.name ?? "tumor", createElement("span", "state", state));
  const card = createElement("section", `task ${style}`, title, ...(field === TUMOR_FIELD ? createTumorContent() : createTaskContent(field)));
  card.classList.toggle("current", field === cursor.field);
  Object.assign(card.dataset, { action: "select-field", value: field });
  return card;
}

const listFields = (report) => (report.isMovable ? FIELDS : TASK_FIELDS);

function renderPage() {
  const { report } = cursor;
  renderQueue();
  renderProgress();
  renderCase();
  getElement("tasks").replaceChildren(
    ...[...report.reasons, report.readError].filter(Boolean).map((reason) => createElement("p", "notice", reason)),
    ...listFields(report).map(createFieldCard),
  );
  getElement("tasks").querySelector(".current").scrollIntoView({ block: "nearest" });
  getElement("correction").placeholder = cursor.field === TUMOR_FIELD
    ? "Type a tumor ID" : `${data.tasks[cursor.field].name}: code or name`;
  document.querySelector("[data-action=select-tumor-field]").disabled = !report.isMovable;
}

function renderMatches(matches, activeIndex) {
  const options = matches.map(({ code, name }, index) => {
    const option = createButton("choice", "choose-match", index, ...createCodeParts(code, name));
    Object.assign(option, { id: `match-${index}`, role: "option", ariaSelected: String(index === activeIndex), tabIndex: -1 });
    return option;
  });
  getElement("matches").replaceChildren(...options);
  getElement("correction").ariaExpanded = String(matches.length > 0);
  getElement("correction").setAttribute("aria-activedescendant", options[activeIndex]?.id ?? "");
  options[activeIndex]?.scrollIntoView({ block: "nearest" });
}
