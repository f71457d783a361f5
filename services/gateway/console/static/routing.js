// Questions, recommendations and experts, as several pages show them.

import { bar, chips, h, pill, text } from "./dom.js";
import { moment, percent } from "./format.js";

const STATUSES = {
  routed: ["Routed", "good"],
  no_candidates: ["No candidates", "warn"],
  all_busy: ["Everyone is busy", "warn"],
  answered: ["Already answered"],
  closed: ["Closed"],
  deleted: ["Deleted"],
  too_old: ["Too old"],
  asker_limit: ["Asker's limit"],
  holdout: ["Held out"],
  paused: ["Paused"],
  withdrawn: ["Withdrawn"],
  erased: ["Erased"],
};

const STATES = {
  shadow: ["Shadow mode: not sent"],
  queued: ["Being sent"],
  refused: ["Not delivered: refused", "warn"],
  withdrawn: ["Not sent: withdrawn"],
  expired: ["Not delivered: expired", "warn"],
};

/** What became of an invitation, unless it was delivered. */
export const statePill = (state) => state in STATES && pill(...STATES[state]);

export function title({ question_id, visibility, title }) {
  const kind = { public: "Question", restricted: "Restricted question", deleted: "Deleted question" };
  return title.trim() ? text(title) : [`${kind[visibility]} `, text(question_id)];
}

export const questionLink = (visit, question, parameters) =>
  h("a.question", { href: visit.address("question", { id: question.question_id, ...parameters }) }, title(question));

export const invited = (records) => records.flatMap(({ experts }) => experts.map(({ user_id }) => user_id));

export const outcome = (record, tags = []) =>
  h(".row.faint",
    record.experts.length > 0 && record.experts.every(({ state }) => state)
      ? pill("Reached nobody", "warn")
      : pill(...(STATUSES[record.status] ?? [record.status])),
    record.shadow && pill("Shadow mode"),
    record.wave > 1 && pill(`Wave ${record.wave}`),
    tags.length > 0 && chips(tags.slice(0, 5)),
    `${moment(Date.parse(record.created_at) / 1000)} UTC`,
  );

/** `brief` gives only the first reason for each. */
export function expertList(visit, experts, { answerers = [], brief = false } = {}) {
  const reason = ({ text: words, question_id: id }) =>
    h("li", id && !brief ? h("a", { href: visit.address("question", { id }) }, text(words)) : text(words));
  const expert = ({ user_id, score, reasons, state }) =>
    h("li.expert",
      h(".chance", { title: "The chance that they answer, given that someone does" }, percent(score), bar(score)),
      h("div",
        h(".row", visit.person(user_id), statePill(state), answerers.includes(user_id) && pill("Answered", "good")),
        h("ul.reasons.faint", (brief ? reasons.slice(0, 1) : reasons).map(reason)),
      ),
    );
  return experts.length > 0 && h("ol.stack.tight", experts.map(expert));
}

/** The parts of a mix, each with its words. */
export const mix = (topics, words = 5) =>
  h("ul.stack.tight", topics.map((topic) =>
    h("li.expert",
      h(".chance", percent(topic.share), bar(topic.share)),
      topic.words.length ? chips(topic.words.slice(0, words)) : h("span.faint", "No recent public question has its words"),
    )));
