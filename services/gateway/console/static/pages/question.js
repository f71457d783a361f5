import { card, chips, field, form, h, heading, notice, pill, show, submitButton, text } from "../dom.js";
import { percent } from "../format.js";
import { expertList, invited, outcome, title } from "../routing.js";

export function question(visit) {
  const question_id = visit.parameters.get("id") ?? "";
  return show(h(".stack"), async () => {
    const { question, recommendations } = await visit.get("console/question", { question_id });
    await visit.meet([...invited(recommendations), ...question.answerers]);
    const wave = (record) => h("li.stack.tight", outcome(record), expertList(visit, record.experts, question));
    return [
      heading(title(question), ["Question ", text(question_id)], chips(question.tags)),
      h(".columns.wide-left",
        card("Recommendations", null, recommendations.length
          ? h("ol.divided", recommendations.map(wave))
          : notice("None", "It came as history, or is still on its way.")),
        whyNot(visit, question),
      ),
    ];
  });
}

function whyNot(visit, { question_id, answerers }) {
  const user = h("input", { required: true, maxlength: 256, value: visit.parameters.get("user") });
  const answer = h(".stack.tight", { "aria-live": "polite" });

  async function explain(user_id) {
    const why = await visit.get("why-not", { question_id, user_id });
    await visit.meet([why.user_id]);
    const wave = ({ wave, text, score }) =>
      h("li", why.waves.length > 1 && `Wave ${wave}: `, text, score !== null && ` Their chance was ${percent(score)}.`);
    return h(".well",
      h(".row", visit.person(why.user_id), why.invited ? pill("Invited", "good") : pill("Not invited")),
      why.waves.length ? h("ul", why.waves.map(wave)) : h("p", why.text),
    );
  }

  const submit = () => show(answer, () => explain(user.value));
  const shortcut = (id) => {
    const onclick = () => {
      user.value = id;
      submit();
    };
    return h("button.wrapping", { type: "button", onclick }, text(visit.names.get(id) || id));
  };
  if (user.value) submit();
  return card("Why not this person?", "From what was recorded when askwho decided.",
    form(".row.fields", submit, field("User id or name", user), submitButton("Explain")),
    answerers.length > 0 && h(".row", h("span.faint", "Answered by"), answerers.map(shortcut)),
    answer,
  );
}
