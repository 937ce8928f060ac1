// The live page: asks the daemon, and says "unknown" as soon as the answers are stale.

const POLL_MS = 200;
const STALE_MS = 2000;
const QUIET_MS = 5000;
const REDRAW_MS = 3000; // metadata can change with no change to the decision

const address = new URLSearchParams(location.search);
const chosen = new URLSearchParams([...address].filter(([key]) => ["run", "run_id"].includes(key)));
let latest = null; // the decision on show
let heardAt = Date.now(); // when the last fresh answer was asked for
let countedAt = 0;
let fault = "";
let drawn = {};

/** The body, or null if there is no such run. Paths are relative, for proxies that add a prefix. */
async function ask(path, patience) {
  const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(patience) });
  const body = await response.json();
  if (response.ok) return body;
  if (body.cause === "run") return null;
  throw new Error("", { cause: body.error });
}

async function repeat(step, pause) {
  const began = Date.now();
  await step().catch((error) => console.debug(error));
  setTimeout(repeat, pause - (Date.now() - began), step, pause);
}

async function askDecision() {
  const asked = Date.now();
  const said = await ask(`api/decision?${chosen}`, STALE_MS).catch((error) => {
    fault = error.cause ?? "";
    throw error;
  });
  if (said && said.time === latest?.time) return; // a kept answer is no sign of life
  const another = said?.run_id !== latest?.run_id;
  if (another || said?.batches !== latest?.batches) countedAt = asked;
  [latest, heardAt, fault] = [said, asked, ""];
  if (another) showView(null);
  show();
}

async function askView() {
  if (!latest) return;
  const { run_id } = latest, mark = JSON.stringify({ ...latest, time: 0 });
  if (mark === drawn.mark && Date.now() - drawn.at < REDRAW_MS) return;
  const view = await ask(`api/run?${new URLSearchParams({ run_id })}`, 10 * STALE_MS);
  if (run_id !== latest?.run_id || !view) return;
  showView(view);
  const current = view.result.fitted_events >= latest.fitted_events;
  drawn = current ? { mark, at: Date.now() } : {};
}

function show() {
  const silence = Date.now() - heardAt;
  if (Math.abs(silence) > STALE_MS) { // negative if the clock was set back
    const age = duration(Math.round(silence / 1000));
    const message = `No decision from the daemon for ${age}${fault && `: ${fault}`}. What is below is old.`;
    say(byId("link"), "offline");
    return showVerdict("lost", "unknown", fault ? "fault" : "no contact", message);
  }
  byId("download").hidden = !latest;
  if (!latest) return showNoRun();
  const open = latest.state === "open", quiet = Date.now() - countedAt;
  say(byId("link"), open && quiet > QUIET_MS ? `live, no data for ${duration(Math.round(quiet / 1000))}` : "live");
  byId("download").href = `report?${new URLSearchParams({ run_id: latest.run_id })}`;
  const state = stateOf(latest);
  showDecision(latest, !open && state === "stop" ? "ended" : state);
}

function showNoRun() {
  say(byId("link"), "live");
  say(byId("run"), chosen.get("run") ?? "");
  for (const id of ["outlook", "counted", "figures"]) say(byId(id), "");
  byId("bar").style.width = 0;
  const which = String(chosen) ? "No such run has begun." : "The first batch will start one.";
  showVerdict("unknown", "unknown", "no run yet", which);
}

const COLUMNS = {
  Run: (run) => Object.assign(element("a", run.run), {
    href: `?${new URLSearchParams({ run_id: run.run_id })}`, title: run.run,
  }),
  Outcome: (run) => verdictOf(run).join(", "),
  Started: (run) => moment(run.started),
  "Median (nm)": (run) => digits(run.summary?.median_radius_nm.value, 4),
  Width: (run) => digits(run.width),
  Beam: (run) => duration(run.seconds),
  Saved: (run) => duration(run.saved_seconds),
  "Past the stop": (run) => duration(run.spare_seconds),
};

async function askRuns() {
  const { runs, saved_seconds: saved, spare_seconds: spare } = await ask("api/runs", 10 * STALE_MS);
  fill(byId("runs").querySelector("tbody"), runs.map((run) => Object.assign(
    element("tr", ...Object.values(COLUMNS).map((cell) => element("td", cell(run)))),
    { className: stateOf(run) },
  )));
  const totals = [
    saved && `${duration(saved)} of beam saved`,
    spare && `${duration(spare)} counted past a precise stop`,
  ].filter(Boolean);
  say(byId("saved"), totals.length ? `In these runs: ${totals.join(", ")}` : "");
}

byId("follow").hidden = !String(chosen);
fill(byId("runs").querySelector("thead"), [element("tr", ...Object.keys(COLUMNS).map((name) => element("th", name)))]);
repeat(askDecision, POLL_MS);
repeat(askView, POLL_MS);
repeat(askRuns, 1000);
// Timers slow down in a hidden tab, so the age is checked again when it comes back.
const checkAge = () => Math.abs(Date.now() - heardAt) > STALE_MS && show();
setInterval(checkAge, 100);
document.addEventListener("visibilitychange", checkAge);
