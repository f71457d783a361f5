import { card, field, form, h, heading, notice, show, submitButton, text } from "../dom.js";
import { percent } from "../format.js";
import { expertList } from "../routing.js";

export function ask(visit) {
  const title = h("input", { maxlength: 2000, placeholder: "Why does my consumer group rebalance?" });
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit();
  const body = h("textarea", { rows: 5, maxlength: 20000, onkeydown });
  const tags = h("input", { placeholder: "kafka, postgres" });
  const experts = h("div", { "aria-live": "polite" }, notice("Nothing asked yet", "The likeliest people appear here, with the reasons."));
  const words = h("div", { hidden: true });

  async function advise() {
    const query = { title: title.value, body: body.value, tags: tags.value.split(",").filter((tag) => tag.trim()) };
    words.hidden = true;
    if (!(query.title + query.body + query.tags).trim()) throw new Error("Type a title, some details or a tag first.");
    const advice = await visit.post("ask", { ...query, limit: 6, explain: true });
    await visit.meet(advice.experts.map(({ user_id }) => user_id));
    words.replaceChildren(saliency(advice));
    words.hidden = false;
    return expertList(visit, advice.experts) || notice("Nobody to suggest", "No one who can be invited has answered here yet.");
  }

  const submit = () => show(experts, () => advise());
  return [
    heading("Ask", "Who knows about this? Asking here invites nobody."),
    h(".columns",
      h(".stack",
        form(".card.stack.tight", submit,
          field("Title", title),
          field("Details", body),
          h(".row.fields", field("Tags, with commas between", tags), submitButton("Find experts")),
        ),
        words,
      ),
      h("div", card("Experts", "Each figure is the chance that they answer, given that someone does.", experts)),
    ),
  ];
}

function saliency({ saliency: sentences, model }) {
  const weighed = (weight) => ({ style: `--weight: ${100 * weight}%`, title: `Weight ${percent(weight)}` });
  const sentence = ({ weight, words }) =>
    h("p.sentence", weighed(weight), words.map((each) => [h("mark", weighed(each.weight), text(each.word)), " "]));
  if (!sentences.length) return card("What mattered", `The ranker “${model}” gives no weights to these words.`);
  return card("What mattered", "The stronger a word's shade or a sentence's bar, the more it counted in the ranking.", sentences.map(sentence));
}
