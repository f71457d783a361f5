import { chart } from "../chart.js";
import { card, fill, h, heading, loading, notice, pill, refresh, table, text, tile } from "../dom.js";
import { NONE, count, duration, moment, plural, rate, second } from "../format.js";
import { expertList, invited, outcome, questionLink } from "../routing.js";

const TROUBLES = {
  starting: ["Starting", "warn", "is loading its models or joining its group. A first start takes longest."],
  silent: ["Silent", "bad", "has stopped sending heartbeats."],
};

export function live(visit) {
  const overTime = { x: second, span: 60, ticks: [10, 20, 30, 60, 120], height: 150 };
  const flow = chart(visit.signal, "Events and recommendations a second", {
    ...overTime, labels: ["Events", "Recommendations"], y: (value) => count(+value.toFixed(1)),
  });
  const latency = chart(visit.signal, "Time from question to recommendation", {
    ...overTime, labels: ["Median", "95th percentile"], y: duration,
  });
  const [tiles, services, letters, latest] = [h(".tiles"), h("div"), h("div"), h("div")];
  const workers = h("ul.card.stack.tight", { hidden: true });
  fill(latest, loading());
  // A list that moves can't be clicked.
  let heldUntil = 0;
  latest.addEventListener("pointermove", () => (heldUntil = Date.now() + 3000));

  async function readFlow() {
    const data = await visit.api.get("console/live");
    const column = (pick) => data.series.map(pick);
    const times = column((point) => point.at);
    flow.draw([times, column((point) => point.events), column((point) => point.recommendations)]);
    latency.draw([times, ...["median", "p95"].map((name) => column((point) => point.latency?.[name] ?? null))]);
    refresh(tiles, figures(data));
    refresh(services, table(["Service", "Workers", "Events/s", "Lag", "Median", "95th"], data.services.map(service)));
    const troubled = data.workers.filter(({ state }) => state !== "ready");
    fill(workers, troubled.map(trouble)).hidden = !troubled.length;
    refresh(letters, deadLetters(data));
  }

  async function readLatest() {
    const routings = visit.exists ? await visit.get("console/latest") : [];
    await visit.meet(invited(routings.flatMap(({ recommendations }) => recommendations)));
    if (Date.now() < heldUntil) return;
    refresh(latest, routings.length
      ? h("ol.divided", routings.map((routing) => recommendation(visit, routing)))
      : notice("No recommendations yet", "New questions appear here. Imported history invites nobody."));
  }

  const runtime = visit.deployment.on_kafka ? "on Kafka" : "embedded";
  return [
    heading("Live", `All communities · ${runtime} · ranked by ${visit.deployment.model}`),
    visit.poll(2000, () => Promise.all([readFlow(), readLatest()])),
    workers,
    tiles,
    h(".columns.wide-left",
      card("Latest recommendations", "In this community. Open a question for all the reasons.", latest),
      h(".stack",
        card("Throughput", null, flow.element),
        card("Question to recommendation", null, latency.element),
        card("Services", "Lag is in messages, and times are those of one batch.", services),
        card("Dead letters", null, letters),
      ),
    ),
  ];
}

const figures = ({ now, services, dead_letters }) => [
  tile("Events a second", rate(now.events), "over 30 seconds"),
  tile("Recommendations a second", rate(now.recommendations), "over 30 seconds"),
  tile("Median latency", duration(now.latency?.median), now.latency ? `95% within ${duration(now.latency.p95)}` : "no recent question"),
  tile("Messages waiting", count(services.reduce((sum, { lag }) => sum + lag, 0)), plural(dead_letters, "dead letter")),
];

const service = ({ service, workers, events, lag, latency }) => [
  service,
  workers ? pill(`${workers} ready`, "good") : pill("none", "bad"),
  rate(events),
  workers ? count(lag) : NONE,
  duration(latency?.median),
  duration(latency?.p95),
];

function trouble({ name, services, state }) {
  const [label, tone, meaning] = TROUBLES[state];
  return h("li.row", pill(label, tone), `The process ${name} (${services.join(", ")}) ${meaning}`);
}

function deadLetters({ dead_letters, latest_dead_letters }) {
  if (!dead_letters) return h("p.faint", "None: no refused event is waiting.");
  const letter = ({ at, origin, cause }) => h("li", text(cause), h("p.faint", text(origin), ` · ${moment(at)} UTC`));
  return h("ul.divided", latest_dead_letters.map(letter),
    h("li.faint", `${count(dead_letters)} in all. `, h("code", "askwho dead-letters"), " lists and resubmits them."));
}

const recommendation = (visit, { question, recommendations: [record] }) =>
  h("li.stack.tight",
    h("div", questionLink(visit, question), outcome(record, question.tags)),
    expertList(visit, record.experts, { answerers: question.answerers, brief: true }),
  );
