/* Answers to a report. Airflow's copy of the page stores them; any other offers the commands. */

const QUESTIONS = {
  accept: {
    title: "Accept as the new normal",
    effect: "From this day on, this change counts as usual. A further change alarms again.",
    button: "Accept",
    done: "Accepted as the new normal",
    words: (target) => ["accept", data.answering.file, target],
  },
  mute: {
    title: "Mute for a while",
    effect: "What is named here is still listed, but does not ask for review. Nothing else is muted.",
    button: "Mute",
    done: "Muted",
    words: (target, until) => ["mute", data.answering.file, target, "--until", until],
  },
  incident: {
    title: "Mark this day as an incident",
    effect: "Later days leave it out of their baseline, so that it does not become what is usual.",
    button: "Mark as incident",
    done: "Marked as an incident",
    words: () => ["incident", data.answering.file],
  },
  ...Object.fromEntries(["fine", "bad"].map((kind) => [kind, {
    title: `Mark this row as ${kind}`,
    effect: `Later days rank rows like it ${kind === "fine" ? "lower" : "higher"}.`,
    done: `Marked ${kind}`,
    words: () => {
      const { file, edition } = data.answering;
      return ["feedback", "add", file, "--row", String(opened.row.row), `--${kind}`, ...(edition ? ["--edition", edition] : [])];
    },
  }])),
};

const endpoint = document.querySelector("meta[name=avf-answers]").content;
const ask = byId("ask");
/** The server's last reply. */
let stored = { answers: [], can_edit: false };
let asked = null;

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** One answer for each ticked id of the open question, or one with no id. */
function answersInForm() {
  const form = new FormData(ask.firstElementChild);
  const targets = asked.targets.length ? form.getAll("target").map((at) => asked.targets[at]) : [null];
  return targets.map((target) => ({ kind: asked.kind, target, until: form.get("until"), reason: form.get("reason").trim() }));
}

function drawCommands() {
  const lines = answersInForm().map(({ kind, target, until, reason }) => (
    ["avf", ...QUESTIONS[kind].words(target, until), "--date", data.answering.date, ...(reason ? ["--reason", reason] : [])]
      .map(shellWord).join(" ")
  ));
  ask.querySelector("pre").textContent = lines.join("\n");
  byId("ask-send").disabled = !lines.length;
}

function openQuestion(kind, group) {
  const targets = !group ? [] : kind === "mute" && group.muteIds.length ? group.muteIds : [group.id];
  asked = { kind, targets };
  const { until, reason } = ask.firstElementChild.elements;
  until.value = data.answering.until;
  until.disabled = byId("ask-until").hidden = kind !== "mute";
  reason.value = "";
  byId("ask-title").textContent = QUESTIONS[kind].title;
  byId("ask-effect").textContent = QUESTIONS[kind].effect;
  byId("ask-send").textContent = QUESTIONS[kind].button ?? "";
  byId("ask-error").textContent = "";
  byId("ask-targets").replaceChildren(...targets.map((target, at) => element("label", {},
    element("input", { type: "checkbox", name: "target", value: String(at), checked: true, hidden: targets.length === 1 }),
    element("code", {}, shownValue(target)))));
  drawCommands();
  ask.showModal();
}

/** Returns whether it worked. If not, `errorPlace` says why. */
async function request(errorPlace, method, path = "", answer = undefined) {
  const url = new URL(endpoint, location.href);
  url.pathname += path;
  const headers = { Accept: "application/json", "Content-Type": "application/json", "X-AVF-Request": "1" };
  let problem = "Airflow did not answer. Reload the page, log in if it asks, and try again.";
  try {
    const response = await fetch(url, { method, headers, body: answer && JSON.stringify(answer) });
    const reply = await response.json();
    if (response.ok) {
      stored = reply;
      drawAnswers();
      return true;
    }
    if (typeof reply.detail === "string") problem = reply.detail;
  } catch {
    // No reply, or a login page in place of JSON: `problem` already says so.
  }
  errorPlace.querySelector(".error")?.remove();
  errorPlace.append(element("span", { class: "error" }, problem));
  return false;
}

function answerLine(answer, named) {
  const what = [QUESTIONS[answer.kind].done, named && answer.target, answer.until && `until ${answer.until}`].filter(Boolean).join(" ");
  const effect = ["mute", "accept"].includes(answer.kind) && !answer.used
    ? " It applies to later days, and to this one once it is run again." : "";
  const undo = stored.can_edit && element("button", { type: "button", "aria-label": `Undo: ${what}` }, "Undo");
  const line = element("p", {},
    element("span", {}, element("b", {}, what), ` by ${answer.by} on ${answer.at.slice(0, 10)}${answer.reason ? `: ${answer.reason}` : ""}.${effect}`),
    effect && stored.rerun && element("a", { href: stored.rerun, class: "unframed" }, "Run it again"),
    undo);
  if (undo) {
    undo.addEventListener("click", async () => {
      const place = line.parentElement;
      if (!await request(place, "DELETE", `/${encodeURIComponent(answer.id)}`)) return;
      place.parentElement.querySelector("[data-answer], [data-link]")?.focus();
    });
  }
  return line;
}

const isOfRow = (answer) => answer.kind === "fine" || answer.kind === "bad";

function drawRowAnswers() {
  const marks = new Map(stored.answers.filter(isOfRow).map((answer) => [answer.row, answer]));
  for (const line of document.querySelectorAll("tr[data-row]")) {
    line.cells[0].dataset.mark = marks.get(Number(line.dataset.row))?.kind ?? "";
  }
  const mark = marks.get(opened.row?.row);
  byId("row-answers").replaceChildren(...(mark ? [answerLine(mark)] : []));
}

function drawAnswers() {
  const elsewhere = new Set(stored.answers.filter((answer) => !isOfRow(answer)));
  for (const group of groups) {
    const its = stored.answers.filter(({ target }) => target === group.id || group.muteIds.includes(target));
    group.item.querySelector(".given").replaceChildren(...its.map((answer) => answerLine(answer, answer.target !== group.id)));
    group.item.classList.toggle("answered", its.length > 0);
    for (const answer of its) elsewhere.delete(answer);
  }
  byId("day-answers").replaceChildren(...[...elsewhere].map((answer) => answerLine(answer, true)));
  const isIncident = stored.answers.some(({ kind, date }) => kind === "incident" && date === data.answering.date);
  for (const button of document.querySelectorAll("[data-answer]")) {
    button.disabled = !stored.can_edit || (isIncident && button.dataset.answer === "incident");
  }
  if (!stored.can_edit) byId("day-answers").append(element("span", { class: "note" }, "To answer, you need the right to edit this DAG."));
  drawRowAnswers();
}

if (data.answering) {
  byId("ask-command").hidden = Boolean(endpoint);
  byId("ask-send").hidden = !endpoint;
  document.addEventListener("click", ({ target }) => {
    const kind = target.dataset.answer;
    if (!kind) return;
    if (endpoint && isOfRow({ kind })) request(byId("row-answers"), "POST", "", { kind, row: opened.row.row });
    else openQuestion(kind, groups.find((group) => group.item.contains(target)));
  });
  ask.addEventListener("input", drawCommands);
  ask.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!endpoint) return;
    for (const answer of answersInForm()) {
      if (!await request(byId("ask-error"), "POST", "", answer)) return;
    }
    ask.close();
  });
  if (endpoint) {
    table.addEventListener("draw", drawRowAnswers);
    drawer.addEventListener("rowchange", drawRowAnswers);
    request(byId("day-answers"), "GET");
  }
}
