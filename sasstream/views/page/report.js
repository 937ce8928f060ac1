// The report: the run that the file holds.

const view = JSON.parse(byId("view").textContent);
showDecision(view.result);
showView(view);
document.querySelector("details").open = true;
if (view.result.state === "open") {
  say(byId("message"), `${view.result.message} The run was still open when this was written.`);
}
