// Look up codes by number or name. Python supplies the valid codes and the label of each.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const MAX_MATCHES = 50;

/** Return the index of the task of `kind`, or -1. Of a site and a subsite, the one with more codes wins. */
function findTask(kind) {
  const candidates = data.tasks.filter((task) => task.kind === kind);
  return data.tasks.indexOf(candidates.sort((first, second) => second.choices.length - first.choices.length)[0]);
}

const splitWords = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Return the lookup key of a code: "M-8500/2" and "85002" have the same one, as do "02" and "2". */
function computeKey(task, text) {
  const normalized = text.normalize("NFKC").trim();
  const trimmed = task.kind === "subsite" ? normalized : normalized.replace(/^0*(\d+)(\.0)?$/, "$1");
  // Punctuation distinguishes the labels of other tasks, such as "HER2+" and "HER2-".
  if (!task.kind) return trimmed.toLowerCase().replace(/\s+/g, " ");
  return splitWords(trimmed).join("").replace(/^m(?=\d{4})/, "");
}

// The fields of a choice are documented in choices.py.
for (const task of data.tasks) {
  task.choices = task.choices.map(([code, label, origin, behavior, names]) => ({ code, label, origin, behavior, names }));
  task.byCode = new Map(task.choices.map((choice) => [choice.code, choice]));
  task.byLabel = new Map(task.choices.toReversed().map((choice) => [choice.label, choice]));
  task.byKey = new Map(task.choices.toReversed().map((choice) => [computeKey(task, choice.code), choice]));
  for (const [word, code] of Object.entries(task.aliases)) task.byKey.set(computeKey(task, word), task.byCode.get(code));
}

/** Return the name of `label`. The name of a histology depends on `behavior`: 8140/0 is an adenoma. */
function getName(task, label, behavior) {
  const choice = task.byLabel.get(label);
  const variant = task.kind === "histology" && task.byCode.get(`${choice?.code}/${behavior}`);
  return (variant?.names?.[0] ?? choice?.names[0]) ?? "";
}

/** Return the site ("C50") of a label of the task at index `field`, or undefined. */
const parseSite = (field, label) => data.tasks[field]?.byLabel.get(label)?.code.match(/^C\d\d/)?.[0];

/** Return the choice that `text` spells exactly, or undefined. */
function findChoice(task, text) {
  return task.byLabel.get(text.trim()) ?? task.byKey.get(computeKey(task, text));
}

/** Return the choices whose code starts with `text`, or that have a name with a prefix match for each word. */
function searchChoices(task, text) {
  const exact = findChoice(task, text);
  const key = computeKey(task, text);
  const words = splitWords(text);
  // A mistyped code must not match a number in another code's name.
  const isCode = Boolean(task.kind) && /^[cm]?\d+$/.test(key);
  const matches = [];
  for (const choice of task.choices) {
    if (choice === exact || !["training", "book"].includes(choice.origin) || !words.length) continue;
    choice.key ??= computeKey(task, choice.code);
    choice.words ??= choice.names.map(splitWords);
    const nameIndex = isCode ? -1
      : choice.words.findIndex((name) => words.every((word) => name.some((part) => part.startsWith(word))));
    const hasCode = choice.key.startsWith(key) || (isCode && choice.key.startsWith(`c${key}`));
    if (hasCode || nameIndex >= 0) {
      const rank = hasCode ? 0 : choice.words[nameIndex].length - (choice.origin === "training" ? 2 : 0);
      matches.push({ ...choice, name: choice.names[Math.max(nameIndex, 0)], rank });
    }
  }
  const sorted = matches.sort((first, second) => first.rank - second.rank).slice(0, MAX_MATCHES);
  return exact ? [{ ...exact, name: exact.names[0], isExact: true }, ...sorted] : sorted;
}

/** Return whether the validation list lacks the site, histology and behavior in `labels`. */
function isUnlisted(labels) {
  const [site, histology, behavior] = ["subsite", "histology", "behavior"]
    .map(findTask).map((index) => data.tasks[index]?.byLabel.get(labels[index])?.code);
  if (!data.siteGroups.length || !/^C\d/.test(site) || !/^\d{4}/.test(histology)) return false;
  const prefix = behavior && !histology.includes("/") ? `${histology}/${behavior}` : histology;
  return !data.siteGroups.some((group) => group.subsites.some((code) => code.startsWith(site))
    && group.histologies.some((code) => code.startsWith(prefix)));
}
