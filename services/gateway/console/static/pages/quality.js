import { chart } from "../chart.js";
import { bar, card, h, heading, notice, pill, show, table, tile } from "../dom.js";
import { DAY, NONE, count, day, duration, moment, percent, plural } from "../format.js";

const interval = ({ low, high }, format) => `${format(low)} to ${format(high)}`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;

export function quality(visit) {
  const note = visit.simulated
    ? "These figures are of a simulation, and say nothing of how askwho does on a real community."
    : "Whether the people invited are those who go on to answer.";
  return [
    heading("Quality", note, visit.simulated && pill("Simulated figures", "warn")),
    show(h(".stack"), async () => {
      const { questions, invited, baseline, series, load } = await visit.get("console/quality");
      await visit.meet(load.busiest.map(([id]) => id));
      const name = visit.simulated ? "Simulated hit rate" : "Hit rate";
      return [
        h(".tiles",
          hitRate(name, invited),
          hitRate(visit.simulated ? "Simulated baseline" : "Baseline", baseline),
          tile("Questions judged", count(questions), "routed, and since answered"),
          tile(load.shadow ? "Shadow invitations in 7 days" : "Invitations in 7 days", count(load.invitations), `to ${plural(load.people, "person", "people")}`),
        ),
        card(name,
          "The share of answered questions that an invited person answered, over the last 200. The baseline " +
          "picks as many of the most active people as of each question, within the same daily limits. " +
          "Its picks are never prompted, so only a holdout shows what inviting adds.",
          rolling(visit, name, series)),
        h(".columns",
          card("Load per person", "The most invited in the last seven UTC days.", busiest(visit, load.busiest)),
          card("Holdout", "Questions answered within a day, with invitations and without.",
            show(h(".stack.tight"), async () => holdout(await visit.get("holdout")))),
        ),
      ];
    }),
  ];
}

const hitRate = (label, estimate) =>
  tile(label, estimate ? percent(estimate.value) : NONE, estimate && `95% interval ${interval(estimate, percent)}`);

function rolling(visit, name, series) {
  if (series.length < 2) return notice("Too few answers yet", "The lines begin after twenty routed questions have been answered.");
  const long = series.at(-1).at - series[0].at > 7 * DAY;
  const ticks = long ? [1, 2, 7, 14, 28, 91, 364].map((days) => days * DAY) : [60, 300, 900, 3600, 10800, 21600, DAY / 2, DAY, 2 * DAY];
  const labels = ["Invited by askwho", "Recent-activity baseline"];
  const { element, draw } = chart(visit.signal, name, { labels, x: long ? day : moment, y: percent, ticks, height: 240, span: 120 });
  draw(["at", "invited", "baseline"].map((column) => series.map((point) => point[column])));
  return element;
}

function busiest(visit, people) {
  if (!people.length) return notice("Nobody has been invited lately");
  return h("ol.stack.tight", people.map(([id, invitations]) =>
    h("li", h(".row.apart", visit.person(id), count(invitations)), bar(invitations / people[0][1]))));
}

function holdout({ invited, holdout, lift }) {
  if (!invited.questions && !holdout.questions) {
    return notice("No result yet", "Start askwho with ", h("code", "--holdout 0.1"),
      " to leave a tenth of the questions unrouted. Each counts once it is a day old.");
  }
  const estimate = (figure, format) =>
    figure ? [format(figure.value), h("p.faint", interval(figure, format))] : NONE;
  const arm = (label, { questions, answer_rate, seconds_to_answer }) =>
    [label, count(questions), estimate(answer_rate, percent), estimate(seconds_to_answer, duration)];
  return [
    table(["", "Questions", "Answered", "Median wait"], [arm("Invited", invited), arm("Held out", holdout)]),
    lift && h("p.well",
      h("strong", lift.low > 0 ? "Inviting helps. " : lift.high < 0 ? "Inviting hurts. " : "No clear difference yet. "),
      `The answer rate differs by ${points(lift.value)} points (95% interval ${interval(lift, points)}).`),
  ];
}
