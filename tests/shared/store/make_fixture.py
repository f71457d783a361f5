"""Writes the fixtures of this release's schema: `python -m tests.shared.store.make_fixture`."""

import lzma
import tempfile
from pathlib import Path

from askwho import Recommender
from askwho.services.jobs import backup
from askwho.services.profiler import intake
from askwho.shared.store import communities, dead_letters, schema
from askwho.shared.store.database import Database
from askwho.shared.store.notes import Notes
from tests.support.forum import NOON, answer, event, question, regulars

LIVE = [
    event("user", NOON, user_id="cho", opted_out=True, groups=["staff"]),
    question("solved", NOON),
    question("open", NOON),
    answer("solved", NOON + 1, "bob", answer_id="best", body="<p>Like so.</p>"),
    answer("solved", NOON + 2, "gone"),
    event("comment", NOON + 3, question_id="open", comment_id="c", user_id="dee"),
    event("accept", NOON + 4, question_id="solved", answer_id="best"),
    event("vote", NOON + 5, vote_id="v", answer_id="best", value=2),
    event("decline", NOON + 6, question_id="open", user_id="eli"),
    event("close", NOON + 7, question_id="open", closed=False),
    event("delete", NOON + 8, question_id="never"),
    event("erase", NOON + 9, user_id="gone"),
]

if __name__ == "__main__":
    stem = Path(__file__).with_name("fixtures") / f"v{schema.VERSION}"
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/askwho.db"
        hook = {"webhook_url": "http://127.0.0.1/hook", "webhook_secret": "unused"}
        with Recommender(
            database=file, model="tags", clock="event", waves="1,2@4h", **hook
        ) as recommender:
            recommender.learn(regulars(NOON))
            recommender.route(LIVE)
        with Database.open(file) as database:
            communities.set_mode(database, "quiet", "shadow", 10)
            Notes(database).put("default", "category", b"public")
            with database.write() as connection:
                dead_letters.add(
                    connection,
                    [intake.refuse(intake.Message(b"\xff", "questions/0/0", NOON), "not JSON")],
                )
            backup.export(database, f"{stem}.jsonl.xz")
        Path(f"{stem}.db.xz").write_bytes(lzma.compress(Path(file).read_bytes()))
