import { card, h, heading, notice, pill, show, table, text } from "../dom.js";
import { count, plural } from "../format.js";
import { mix } from "../routing.js";

export function topics(visit) {
  return [
    heading("Topics", "What is asked about, who answers it, and where experts are lacking."),
    show(h(".stack"), async () => {
      const { questions, topics, clusters, thin } = await visit.get("console/subjects");
      await visit.meet([...clusters.flatMap(({ members }) => members), ...thin.flatMap(({ expert }) => expert ?? [])]);
      const source = `the latest ${plural(questions, "public question")}`;
      return [
        h(".columns.wide-left",
          card("Topics", `Each one's share of what is asked, with its words from ${source}.`,
            topics.length ? mix(topics, 8) : notice("No topics yet", "They form after about fifty questions.")),
          card("Subjects with one expert or none",
            `Among ${source}. An expert has lately answered a subject twice, and can be invited.`,
            thinSubjects(visit, thin)),
        ),
        card("Clusters", "People who answer alike, with the most active of them.", clusters.length
          ? h("ul.grid", clusters.map((each) => cluster(visit, each)))
          : notice("No clusters yet", "They form after the first topics and some sixty more answers.")),
      ];
    }),
  ];
}

function thinSubjects(visit, thin) {
  if (!thin.length) return notice("None", "No subject with three questions or more depends on one person.");
  return table(["Subject", "Asked", "Unanswered", "Expert"], thin.map(({ subject, questions, unanswered, expert }) => [
    text(subject),
    count(questions),
    count(unanswered),
    expert === null ? pill("Nobody", "bad") : visit.person(expert),
  ]));
}

const cluster = (visit, { number, size, topics, members }) =>
  h("li.well.stack.tight",
    h(".row.apart", h("h3", `Cluster ${number}`), h("span.faint", plural(size, "person", "people"))),
    mix(topics, 3),
    h("p.faint", members.map((id, place) => [place > 0 && ", ", visit.person(id)])),
  );
