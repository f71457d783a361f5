"""Each table is told from the others, and no column of a post is dropped unnoticed."""

import pytest

from askwho.services.sources import read
from askwho.shared.contracts.events import type_of
from askwho.shared.errors import AskwhoError
from tests.services.connectors.fixtures import CSV, POSTS, convert, of_type, write

OTHER_TABLES = {
    "PostHistory": "Id,PostHistoryTypeId,PostId,RevisionGUID,CreationDate,UserId,Comment,Text",
    "PostLinks": "Id,CreationDate,PostId,RelatedPostId,LinkTypeId",
    "Badges": "Id,UserId,Name,Date,Class,TagBased",
    "Tags": "Id,TagName,Count,ExcerptPostId,WikiPostId",
    "TagSynonyms": "Id,SourceTagName,TargetTagName,CreationDate,OwnerUserId,Score",
    "SuggestedEdits": "Id,PostId,CreationDate,ApprovalDate,OwnerUserId,Comment,Text,Title,Tags",
    "SuggestedEditVotes": "Id,SuggestedEditId,UserId,VoteTypeId,CreationDate,TargetUserId",
    "PostFeedback": "Id,PostId,IsAnonymous,VoteTypeId,CreationDate",
    "PostNotices": "Id,PostId,PostNoticeTypeId,CreationDate,DeletionDate,Body,OwnerUserId",
    "PostNoticeTypes": "Id,ClassId,Name,Body,IsHidden,Predefined,PostNoticeDurationId",
    "PendingFlags": "Id,FlagTypeId,PostId,CreationDate,CloseReasonTypeId",
    "ReviewTasks": "Id,ReviewTaskTypeId,CreationDate,DeletionDate,PostId,SuggestedEditId",
    "ReviewTaskResults": "Id,ReviewTaskId,ReviewTaskResultTypeId,CreationDate,Comment",
    "ReviewRejectionReasons": "Id,Name,Description,PostTypeId",
    "PostHistoryTypes": "Id,Name",
    "VoteTypes": "Id,Name",
}
QUESTIONS = "Id,CreationDate,OwnerUserId,Title\n1,2024-01-02,10,Why?\n"


def one_row(header):
    return {column: "2024-03-02" if "Date" in column else "2" for column in header.split(",")}


def as_csv(header):
    return f"{header}\n{','.join(one_row(header).values())}\n"


@pytest.mark.parametrize("form", ["csv", "xml"])
@pytest.mark.parametrize("table", OTHER_TABLES)
def test_another_table_adds_nothing_under_any_name(tmp_path, table, form):
    cells = " ".join(f'{name}="{value}"' for name, value in one_row(OTHER_TABLES[table]).items())
    xml = f"<{table.lower()}><row {cells} /></{table.lower()}>"
    content = xml if form == "xml" else as_csv(OTHER_TABLES[table])
    paths = write(tmp_path, {"a.xml": POSTS, f"Comments.{form}": content})
    assert list(read(paths)) == list(read(tmp_path)) == list(read(paths[0]))


def test_a_table_of_no_use_is_named_in_the_summary(tmp_path):
    paths = write(tmp_path, {"a.csv": CSV, "b.csv": as_csv(OTHER_TABLES["PostHistory"])})
    assert "Left out files of PostHistory: 1." in convert(paths)[1].summary()


@pytest.mark.parametrize(("name", "comments"), [("post_history.csv", 0), ("query.csv", 1)])
def test_the_file_name_decides_where_the_columns_cannot(tmp_path, name, comments):
    paths = write(tmp_path, {"a.csv": CSV, name: as_csv("Id,PostId,UserId,CreationDate,Text")})
    assert len(of_type(read(paths), "comment")) == comments


def test_comments_with_a_body_are_not_questions(tmp_path):
    paths = write(tmp_path, {"a.csv": CSV, "b.csv": as_csv("Id,PostId,UserId,CreationDate,Body")})
    assert len(of_type(read(paths), "comment")) == 1


def test_posts_in_a_folder_are_read_under_the_name_of_another_table(tmp_path):
    write(tmp_path, {"Badges.csv": QUESTIONS})
    assert next(read(tmp_path)).title == "Why?"


@pytest.mark.parametrize(
    ("name", "header", "cause"),
    [
        ("a.csv", "Id,PostId,OwnerUserId,CreationDate,Body", "rename PostId to ParentId"),
        ("a.csv", "QuestionId,AnswerId,CreationDate,Title", "may be questions or answers"),
        ("Answers.csv", "Id,OwnerUserId,CreationDate,Body", "no ParentId column"),
        ("a.csv", "Id,PostId,UserId,CreationDate,BountyAmount", "no VoteTypeId column"),
        ("Votes.csv", "Id,PostId,UserId,CreationDate,Kind", "no VoteTypeId column"),
        ("a.csv", "type,question_id,title,answer_id,user_id", "own events as JSON Lines"),
        ("a.csv", "question_id,created_at,title,audience", "own events as JSON Lines"),
    ],
)
def test_an_ambiguous_header_is_refused(tmp_path, name, header, cause):
    with pytest.raises(AskwhoError, match=f"line 1: .*{cause}"):
        read(write(tmp_path, {name: as_csv(header)}))


TAGS = {
    "a row a tag": {"Tags.csv": "Id,Tag\n1,rye bread\n1,null\n1,null\n"},
    "by PostId": {"t.csv": "id;post_id;tag_name\n7;1.0;rye bread\n8;1.0;null\n"},
    "by TagName": {"t.csv": "Id,TagName\n1,rye bread\n1,null\n"},
    "a row a question": {"t.csv": "QuestionId,Tags\n1,<rye bread><null>\n"},
    "a column a tag": {"t.csv": "Id,Tag1,Tag2,Tag3\n1,rye bread,null,NA\n"},
    "by TagId": {
        "PostTags.csv": "PostId,TagId\n1,5\n1,1\n",
        "Tags.csv": "Id,TagName\n1,null\n5,rye bread\n6,other\n",
    },
    "by TagId in XML": {
        "PostTags.xml": '<posttags><row PostId="1" TagId="5"/>'
        '<row PostId="1" TagId="1"/></posttags>',
        "Tags.xml": '<tags><row Id="1" TagName="null"/><row Id="5" TagName="rye bread"/></tags>',
    },
    "in XML": {"Tags.xml": '<tags><row Id="1" Tag="rye bread"/><row Id="1" Tag="null"/></tags>'},
    "joined to the posts": {
        "t.csv": "Id,CreationDate,TagName\n1,2024-01-02,rye bread\n1,2024-01-02,null\n"
    },
    "two columns of one name": {
        "t.csv": "Id,CreationDate,Tags,Tags\n1,2024-01-02,|rye bread|,null\n"
    },
}


@pytest.mark.parametrize("form", TAGS)
def test_tags_in_other_rows_reach_their_question(tmp_path, form):
    paths = write(tmp_path, {"Questions.csv": QUESTIONS} | TAGS[form])
    for sources in (tmp_path, paths, paths[::-1]):
        (question,) = read(sources)
        assert (question.tags, question.title) == (("rye bread", "null"), "Why?")
        assert question.user_id == "10"


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ("Id,TagName\n1,rye\n", "line 2: Id '1': it may be a question's or a tag's; rename"),
        ("PostId,TagId\n1,5\n", "line 2: TagId '5' has no name (1 such row); add the Tags table"),
        ("Id,Tag\n1," + "x" * 300, "tags or text of post 1"),
        ("Id,CreationDate,Title,Id\n3,2024-01-02,t,4", "line 2: two columns are named Id"),
    ],
    ids=["whose id", "no names", "too long", "two ids"],
)
def test_rows_that_cannot_be_joined_are_reported(tmp_path, tags, cause):
    (question,), stats = convert(write(tmp_path, {"q.csv": QUESTIONS, "t.csv": tags}))
    assert (question.tags, stats.bad_rows) == (None, 1)
    assert cause in stats.first_bad_row


def test_tags_of_an_absent_question_are_counted(tmp_path):
    paths = write(tmp_path, {"q.csv": QUESTIONS, "t.csv": "Id,Tag\n1,a\n9,b\n"})
    assert convert(paths)[1].omissions() == "tags of absent questions: 1"


def test_a_second_row_of_a_post_fills_in_what_the_first_lacks(tmp_path):
    brief = (
        'Id,ParentId,CreationDate,Title\n1,,2024-03-01 09:00,"Why, c++?"\n2,1,2024-03-01 10:00,\n'
    )
    brief += "3,,2024-03-14 11:00,No owner\n"
    first, whole = write(tmp_path, {"a.csv": brief, "b.csv": CSV})
    assert list(read([first, whole])) == list(read([whole, whole])) == list(read(whole))


def test_a_deleted_question_is_deleted_though_another_file_has_its_text(tmp_path):
    deleted = "Id,PostTypeId,CreationDate,DeletionDate\n1,1,2024-01-02,2024-01-03\n"
    events = read(write(tmp_path, {"a.csv": deleted, "b.csv": QUESTIONS}))
    assert list(map(type_of, events)) == ["question", "delete"]


@pytest.mark.parametrize(
    "files",
    [
        ["PostId,ParentId,PostCreationDate,UserId,BodyMarkdown\n1,0,{},10,Q\n2,1,{},11,A"],
        ["Id,QuestionId,CreationDate,AuthorId,Body\n1,1,{},10,Q\n2,1,{},11,A"],
        [
            "question_id,created_at,owner.user_id,body\n1,{},10,Q",
            "answer_id,question_id,created_at,owner.user_id,text\n2,1,{},11,A",
        ],
    ],
)
def test_columns_are_read_under_their_other_names(tmp_path, files):
    contents = {f"{n}.csv": text.replace("{}", "1704189600000") for n, text in enumerate(files)}
    question, answer = read(write(tmp_path, contents))
    assert (question.question_id, question.user_id, question.body) == ("1", "10", "Q")
    assert (answer.answer_id, answer.question_id) == ("2", "1")
    assert (answer.user_id, answer.body, answer.created_at.hour) == ("11", "A", 10)


def test_an_unknown_column_that_may_be_a_missing_one_is_named(tmp_path, caplog):
    list(read(write(tmp_path, {"a.csv": CSV.replace("Score", "Views")})))
    assert not caplog.text
    list(read(write(tmp_path, {"a.csv": CSV.replace("Tags", "Labels")})))
    assert "has no column Tags. If one of the ignored columns holds that" in caplog.text
    assert "rename it: Labels" in caplog.text


def test_csv_whose_post_quotes_json_is_still_csv(tmp_path):
    content = 'Id,CreationDate,Body\n1,2024-01-02,"Why\n{""user_id"": 1}"\n'
    assert next(read(write(tmp_path, {"a.csv": content}))).body == 'Why\n{"user_id": 1}'
