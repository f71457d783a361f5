import { barChart } from "../chart.js";
import { card, chips, field, fill, form, h, heading, notice, pill, show, submitButton, text, tile } from "../dom.js";
import { DAY, ago, count, day, iso, moment, plural } from "../format.js";
import { mix, questionLink, statePill } from "../routing.js";
import { standing } from "./experts.js";

const SAVE_POLLS = 20;

export function person(visit) {
  const user_id = visit.parameters.get("id") ?? "";
  return show(h(".stack"), async () => {
    const record = await visit.get("console/person", { user_id });
    const top = h(".stack", summary(visit, record));
    const hour = (n) => `${String(n).padStart(2, "0")}:00`;
    const date = (n) => day(record.now - (record.days.length - 1 - n) * DAY);
    return [
      top,
      h(".columns",
        card("Activity by hour", "In UTC.", barChart(visit.signal, "Posts by hour", "Posts", record.hours, hour)),
        card("Load", "In the last seven UTC days.", barChart(visit.signal, "Invitations by day", "Invitations", record.days, date)),
      ),
      show(h(".columns"), async () => profile(await visit.get("console/profile", { user_id }))),
      h(".columns",
        card("Latest invitations", null, invitations(visit, record)),
        card("Settings", "A change is a user event, and holds from the next decision on.",
          settings(visit, record, (changed) => fill(top, summary(visit, changed)))),
      ),
    ];
  });
}

const limitOf = (visit, { preferences }) => preferences.daily_limit ?? visit.deployment.daily_limit;

const summary = (visit, record) => [
  heading(text(record.name || record.user_id), record.name && text(record.user_id), h(".row", standing(record.preferences, record.now))),
  h(".tiles",
    tile("Questions answered", count(record.answered)),
    tile("Last post", ago(record.last_post_at, record.now), record.last_post_at !== null && `${moment(record.last_post_at)} UTC`),
    tile(record.shadow ? "Chosen today, in shadow mode" : "Invited today", count(record.days.at(-1)), `of at most ${count(limitOf(visit, record))}`),
    tile(record.shadow ? "Chosen in 7 days, in shadow mode" : "Invited in 7 days", count(record.days.reduce((sum, each) => sum + each))),
  ),
];

const profile = ({ topics, cluster }) => [
  card("Topics", "Of the questions that they answered last.",
    topics.length ? mix(topics) : notice("No topics yet", "They come with this person's next answer.")),
  cluster
    ? card(`Cluster ${cluster.number}`, `${plural(cluster.size, "person", "people")} who answer alike.`, mix(cluster.topics))
    : card("Cluster", null, notice("In no cluster yet", "Clusters form from people's topics.")),
];

function invitations(visit, { user_id, invitations }) {
  if (!invitations.length) return notice("None in the last seven days");
  return h("ol.divided", invitations.map(({ at, question, state }) =>
    h("li", questionLink(visit, question, { user: user_id }),
      h(".row.faint", `${moment(at)} UTC`, statePill(state), question.answerers.includes(user_id) && pill("Answered", "good")))));
}

function settings(visit, record, changed) {
  const { user_id, preferences } = record;
  const away = preferences.away_until !== null && preferences.away_until > record.now;
  const optedOut = h("input", { type: "checkbox", checked: preferences.opted_out });
  const awayUntil = h("input", { type: "date", max: "2200-01-01", value: away ? iso(preferences.away_until).slice(0, 10) : "" });
  const limit = h("input", { type: "number", min: 0, max: 1e6, required: true, value: limitOf(visit, record) });
  const status = h("div", { role: "status" });
  const values = () => ({
    opted_out: optedOut.checked,
    away_until: iso(awayUntil.value ? awayUntil.valueAsNumber / 1000 : 0),
    daily_limit: limit.valueAsNumber,
  });
  let saved = values();

  // Only what was changed is sent, so that a limit left alone goes on following the default.
  async function save() {
    const wanted = values();
    const changes = Object.entries(wanted).filter(([name, value]) => value !== saved[name]);
    if (!changes.length) return "Nothing has changed.";
    const before = await visit.get("console/person", { user_id });
    await visit.post("events", { type: "user", user_id, ...Object.fromEntries(changes) });
    saved = wanted;
    for (let polls = 0; polls < SAVE_POLLS; polls++) {
      const after = await visit.get("console/person", { user_id });
      if (JSON.stringify(after.preferences) !== JSON.stringify(before.preferences)) {
        changed(after);
        return "Saved.";
      }
      await new Promise((resume) => setTimeout(resume, 250));
    }
    return "Accepted. It takes effect once the profiler has read it.";
  }

  const listed = (label, words) => words.length > 0 && h("div", h("p.faint", label), chips(words));
  return form(".stack.tight", () => show(fill(status), () => save()),
    h("label.check", optedOut, "Opted out: never invite them"),
    h(".row.fields", field("Away until (UTC)", awayUntil), field("Invitations a day", limit)),
    listed("Groups", preferences.groups),
    listed("Interests", preferences.interests),
    h(".row", submitButton("Save"), status),
  );
}
