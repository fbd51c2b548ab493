/* A stored page does not change when nothing runs, so the reader's clock decides what is late. */

function markLate() {
  for (const line of document.querySelectorAll("[data-late-from]:not(.overdue)")) {
    if (Date.parse(line.dataset.lateFrom) > Date.now()) continue;
    line.classList.add("overdue");
    if (line.closest("#rest")) document.getElementById("late").append(line);
  }
  for (const group of document.querySelectorAll(".group")) {
    const heading = group.querySelector("h2");
    const count = heading.querySelector("small") ?? heading.appendChild(document.createElement("small"));
    count.textContent = group.querySelectorAll(".dataset").length;
  }
}
markLate();
setInterval(markLate, 60_000);

// A report's "Calendar" link names its data set.
const linked = document.getElementById(location.hash.slice(1));
for (const details of [linked?.closest("details"), linked?.querySelector("details")]) {
  if (details) details.open = true;
}
linked?.scrollIntoView();
