"use strict";
const [timeline, query, failures, found, news, connection] =
  ["timeline", "query", "failures", "found", "news", "connection"].map((id) => document.getElementById(id));
const MOST_HIGHLIGHTS = 500;
const STEPS_AROUND = 75; // more than a browser lays out ahead of the screen
const unfolded = new Set();
const isFiltered = () => Boolean(query.value.trim() || failures.checked);
const isAtTheEnd = () => scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
const shownSteps = () => [...timeline.querySelectorAll(".step:not([hidden])")];

// Deferred steps. The server has escaped their text, as it has that of all the others.

function parse(steps) {
  for (const { firstChild: deferred } of steps) {
    if (deferred.nodeName === "NOSCRIPT") deferred.outerHTML = deferred.textContent;
  }
}

async function parseInTheBackground() {
  for (const list of timeline.querySelectorAll("ol:has(noscript)")) {
    await new Promise((wake) => setTimeout(wake, 15));
    parse(list.children);
  }
}

// Scrolling

// Lays out the steps around the one at `index`, so that nothing moves once it is scrolled to.
function layOut(steps, index) {
  for (const step of steps.slice(Math.max(0, index - STEPS_AROUND), index + STEPS_AROUND)) {
    if (step.parentElement.classList.contains("laid-out")) continue;
    parse(step.parentElement.children);
    step.parentElement.classList.add("laid-out");
  }
}

function layOutTheEnd() {
  const steps = shownSteps();
  layOut(steps, steps.length);
}

function scrollToTheEnd() {
  layOutTheEnd();
  scrollTo(0, document.documentElement.scrollHeight);
}

function showTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    [query.value, failures.checked] = ["", false];
    filter();
  }
  const steps = shownSteps();
  const index = steps.findIndex((step) => step === target || target.compareDocumentPosition(step) & Node.DOCUMENT_POSITION_FOLLOWING);
  layOut(steps, index < 0 ? steps.length : index);
  if (target.matches(".step")) target.querySelectorAll("details").forEach((fold) => (fold.open = true));
  target.scrollIntoView();
}

function showFirstMatch() {
  const steps = shownSteps();
  layOut(steps, 0);
  if (timeline.getBoundingClientRect().top < 0) timeline.scrollIntoView();
  const match = [...(CSS.highlights?.get("found") ?? [])].find((range) => range.getClientRects().length);
  const { top, bottom } = (match ?? steps[0]?.firstElementChild ?? timeline.firstElementChild).getBoundingClientRect();
  if (bottom > innerHeight * 0.8) scrollBy(0, top - innerHeight / 2);
}

// Search

function filter(arrivals) {
  const wanted = query.value.trim().toLowerCase();
  const holds = (element) => element.textContent.toLowerCase().includes(wanted);
  const steps = [...timeline.querySelectorAll(".step")];
  parse(steps);
  for (const step of steps) {
    step.hidden = (failures.checked && !step.matches(".bad")) || (wanted && !holds(step));
  }
  for (const group of timeline.querySelectorAll(".stage, ol")) {
    group.hidden = isFiltered() && !group.querySelector(".step:not([hidden])");
  }
  const shown = steps.filter((step) => !step.hidden);
  found.textContent = isFiltered() ? `${shown.length} of ${steps.length} steps` : "";

  if (!arrivals) {
    for (const fold of unfolded) fold.open = false;
    unfolded.clear();
  }
  const searched = wanted ? (arrivals ?? shown) : [];
  for (const fold of searched.flatMap((step) => [...step.querySelectorAll("details")])) {
    if (!fold.open && holds(fold)) {
      fold.open = true;
      unfolded.add(fold);
    }
  }
  CSS.highlights?.set("found", new Highlight(...(wanted ? matches(shown, wanted) : [])));
  layOutTheEnd();
}

function search() {
  filter();
  if (isFiltered()) showFirstMatch();
}

function* matches(steps, wanted) {
  let room = MOST_HIGHLIGHTS;
  for (const step of steps) {
    const walker = document.createTreeWalker(step, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      const text = node.data.toLowerCase();
      for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0; ) {
        if (!room--) return;
        const range = new Range();
        // In lower case, a few letters are longer than in the node.
        range.setStart(node, Math.min(at, node.length));
        range.setEnd(node, Math.min(at + wanted.length, node.length));
        yield range;
      }
    }
  }
}

// Live updates

let updatedAt = Date.now();

// Only the parts that differ are replaced, so that the reader's focus, selection and folds stay.
function renew(old, fresh) {
  if (old.nodeName === "DETAILS" && fresh.nodeName === "DETAILS") fresh.open = old.open;
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !fresh.hasChildNodes()) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [had, has] = [[...old.childNodes], [...fresh.childNodes]];
  has.forEach((child, index) => (had[index] ? renew(had[index], child) : old.append(child)));
  for (const gone of had.slice(has.length)) gone.remove();
}

function merge(update) {
  const arrivals = [...update.querySelectorAll(".stage .step")];
  const atTheEnd = isAtTheEnd();
  for (const part of update.querySelectorAll("#summary, #screenshots, #running")) {
    renew(document.getElementById(part.id), part);
  }
  updatedAt = Date.now();
  tick();
  const headline = document.querySelector(".verdict h2").textContent;
  if (news.textContent !== headline) news.textContent = headline;

  for (const stage of update.querySelectorAll(".stage")) {
    const known = document.getElementById(stage.id);
    if (known) {
      known.querySelector("h3").replaceWith(stage.querySelector("h3"));
      known.append(...stage.querySelectorAll("ol"));
    } else {
      timeline.append(stage);
    }
  }
  for (const step of arrivals) step.parentElement.classList.add("laid-out");
  if (isFiltered()) filter(arrivals);
  if (atTheEnd) scrollToTheEnd();
}

function tick() {
  if (!connection.hidden) return;
  for (const clock of document.querySelectorAll(".clock")) {
    const seconds = Math.floor(Number(clock.dataset.seconds) + (Date.now() - updatedAt) / 1000);
    const minutes = Math.floor(seconds / 60);
    const text = minutes >= 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
      : `${minutes ? `${minutes} min ` : ""}${seconds % 60} s`;
    if (clock.textContent !== text) clock.textContent = text;
  }
}

function report(problem) {
  const atTheEnd = isAtTheEnd();
  if (connection.textContent !== problem) connection.textContent = problem;
  connection.hidden = !problem;
  if (atTheEnd && problem) scrollToTheEnd();
}

// A run that has ended is followed too, less often: it may be retried, or become out of date.
async function follow() {
  setInterval(tick, 250);
  for (;;) {
    const { since, version, live } = document.getElementById("summary").dataset;
    await new Promise((wake) => setTimeout(wake, (live === undefined ? 5000 : 1000) * (document.hidden ? 10 : 1)));
    let reply, html;
    try {
      reply = await fetch(`?since=${since}&version=${version}`, { signal: AbortSignal.timeout(15000) });
      html = await reply.text();
    } catch {
      reply = null;
    }
    if (reply?.status === 404) return report("This link has been revoked, or the run deleted. The page no longer updates.");
    report(reply?.ok ? "" : "Reprobot cannot be reached, so this page may be out of date. Trying again…");
    if (reply?.status === 200) merge(new DOMParser().parseFromString(html, "text/html"));
  }
}

let typing;
query.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 120);
});
failures.addEventListener("change", search);
addEventListener("hashchange", showTarget);
// By now the pictures have their sizes, and going Back has restored the filter's fields.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) return;
  setTimeout(() => (isFiltered() ? search() : showTarget()));
  parseInTheBackground();
});
addEventListener("keydown", (event) => {
  if (event.target === query || event.altKey || event.shiftKey && event.key === "End") return;
  if (event.key === "/" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    query.focus();
  } else if (event.key === "End") {
    event.preventDefault(); // the browser would glide to where the end was when it set out
    scrollToTheEnd();
  }
});
timeline.querySelector("search").hidden = false;
layOutTheEnd();
showTarget();
if (document.getElementById("summary").dataset.since) follow();
