// The frame: chooses the page and the community from the address, and asks for the token.

import { client, hasToken, setToken } from "./client.js";
import { card, field, fill, form, h, notice, problem, submitButton } from "./dom.js";
import { ask } from "./pages/ask.js";
import { experts } from "./pages/experts.js";
import { live } from "./pages/live.js";
import { person } from "./pages/person.js";
import { quality } from "./pages/quality.js";
import { question } from "./pages/question.js";
import { topics } from "./pages/topics.js";
import { Visit, address } from "./visit.js";

const TABS = { live: "Live", ask: "Ask", experts: "Experts", topics: "Topics", quality: "Quality" };
const PAGES = new Map(Object.entries({ live, ask, experts, topics, quality, person, question }));
const UNDER = { person: "experts", question: "experts" };

const main = document.querySelector("main");
const picker = document.querySelector("#community");
let leaving = new AbortController();

function place() {
  const [path, query] = location.hash.split(/\?(.*)/);
  const page = PAGES.has(path.slice(2)) ? path.slice(2) : "live";
  return { page, tab: UNDER[page] ?? page, parameters: new URLSearchParams(query) };
}

async function open() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { page, tab, parameters } = place();
  const api = client(signal, askForToken);
  try {
    const deployment = await api.get("console/deployment");
    const names = deployment.communities.map(({ name }) => name);
    const usual = names.includes(deployment.community) ? deployment.community : names[0];
    const community = parameters.get("community") ?? usual ?? deployment.community;
    const visit = new Visit(api, signal, deployment, community, parameters);
    frame(visit, tab, names);
    fill(main, h(".stack", visit.exists || page === "live" ? PAGES.get(page)(visit) : noEvents(community)));
    if (!visit.exists) visit.poll(2000, () => awaitCommunity(api, names.length));
  } catch (error) {
    if (signal.aborted) return;
    fill(main, problem({ message: `${error.message} Trying again…` }));
    setTimeout(() => signal.aborted || open(), 3000);
  }
}

function frame(visit, tab, names) {
  document.title = `${TABS[tab]} · askwho`;
  const link = ([page, label]) =>
    h("a", { href: visit.address(page), "aria-current": page === tab && "page" }, label);
  fill(document.querySelector("nav"), Object.entries(TABS).map(link));
  fill(picker, names.map((name) => h("option", { value: name }, name))).value = visit.community;
  picker.parentElement.hidden = !names.length;
  document.querySelector("#simulated").hidden = !visit.simulated;
}

const noEvents = (community) =>
  h(".card", notice(`The community “${community}” has no events yet`,
    "Load its history with ", h("code", "askwho import"), ", or send events to ", h("code", "POST /v1/events"), "."));

async function awaitCommunity(api, known) {
  if ((await api.get("console/deployment")).communities.length !== known) open();
}

function askForToken() {
  leaving.abort();
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const signIn = () => {
    setToken(token.value.trim());
    open();
  };
  fill(main, h(".gate", card("Sign in", "The token is kept in this tab until you close it.",
    hasToken() && problem({ message: "That token was refused." }),
    form(".stack.tight", signIn, field("Admin token", token), submitButton("Sign in")),
  )));
  token.focus();
}

picker.addEventListener("change", () => {
  location.hash = address(place().tab, { community: picker.value });
});

addEventListener("hashchange", async () => {
  await open();
  scrollTo(0, 0);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
});

// Charts are drawn in the colours of the moment.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("repaint")));
open();
