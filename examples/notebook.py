"""Learn from history and route a question, all in this process and storing nothing."""

from askwho import Answer, Question, Recommender

with Recommender() as recommender:
    # For a real forum: recommender.learn(askwho.read(["my-forum.7z"]))
    recommender.learn(
        [
            Question(question_id="1", title="Consumer keeps leaving its group", tags=("kafka",)),
            Answer(question_id="1", answer_id="2", user_id="bob"),
            Question(question_id="3", title="Vacuum never finishes", tags=("postgres",)),
            Answer(question_id="3", answer_id="4", user_id="pat"),
        ]
    )
    for expert in recommender.ask(
        "Why does vacuum never finish?", tags=["postgres"], limit=1
    ).experts:
        print(expert.user_id, [reason.text for reason in expert.reasons])

    (record,) = recommender.route([Question(question_id="5", title="My consumer is leaving")])
    print(record.status, [expert.user_id for expert in record.experts])
