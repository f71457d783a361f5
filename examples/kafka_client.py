"""Publish a little history and a question to Kafka, and read who should answer.

It needs `askwho serve --broker BROKER`. Run it as `python kafka_client.py [BROKER [PREFIX]]`.
"""

import sys
import uuid

from askwho import Answer, Client, Question, Settings

address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9092"
settings = Settings(topic_prefix=sys.argv[2] if len(sys.argv) > 2 else "")
question_id = uuid.uuid4().hex

with Client(address, settings) as client:
    history = [
        Question(question_id="17", title="Consumer keeps leaving its group", tags=("kafka",)),
        Answer(question_id="17", answer_id="18", user_id="bob"),
    ]
    client.publish(history, history=True)
    recommendations = client.recommendations(from_start=False, wait=60)
    client.publish(
        [Question(question_id=question_id, title="Why does my consumer leave its group?")]
    )
    for recommendation in recommendations:
        if recommendation.question_id == question_id:
            print(recommendation.status, [expert.user_id for expert in recommendation.experts])
            break
