import { card, field, form, h, heading, notice, pill, show, submitButton, table, text } from "../dom.js";
import { ago, count, day } from "../format.js";

export function experts(visit) {
  const list = h("div");
  const search = h("input", { type: "search", maxlength: 256 });
  const find = () => show(list, async () => directory(visit, await visit.get("console/people", { search: search.value })));
  const question = h("input", { required: true, maxlength: 256 });
  const openQuestion = () => (location.hash = visit.address("question", { id: question.value.trim() }));
  find();
  return [
    heading("Experts", "Who answers, how much they are asked to, and what they have chosen."),
    h(".columns",
      form(".card.row.fields", find, field("Find a person by name or id", search), submitButton("Search")),
      form(".card.row.fields", openQuestion, field("Why not this person? Open a question by its id", question), submitButton("Open")),
    ),
    card("People", "Those who have answered most lately come first.", list),
  ];
}

function directory(visit, { now, people, shadow }) {
  if (!people.length) return notice("Nobody found", "People appear here once they have answered.");
  return table(["Person", "Recent answers", "Last answer", shadow ? "Chosen in 7 days (shadow)" : "Invited in 7 days"], people.map((each) => [
    h(".row", visit.person(each.user_id, each.name), each.name && h("span.faint", text(each.user_id)), standing(each.preferences, now)),
    count(each.answers),
    ago(each.last_answer_at, now),
    count(each.invitations),
  ]));
}

/** Whatever keeps someone from being invited. */
export const standing = ({ bot, suspended, opted_out, away_until }, now) => [
  bot && pill("Bot"),
  suspended && pill("Suspended", "bad"),
  opted_out && pill("Opted out", "warn"),
  away_until !== null && away_until > now && pill(`Away until ${day(away_until)}`, "warn"),
];
