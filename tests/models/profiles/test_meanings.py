from askwho.models.profiles.lexicon import Lexicon
from askwho.models.profiles.meanings import Meanings
from askwho.shared.text import document
from tests.models.forum import about

SUBJECTS = [f"subject{a}{b}" for a in "abcdef" for b in "abcde"]


def bag(text):
    return Lexicon().bag(document(text, None) if isinstance(text, str) else text)


def bags(count):
    return [bag(about(subject, n, tags=False)) for n in range(count) for subject in SUBJECTS]


def test_posts_on_one_subject_are_close_without_sharing_a_word():
    meanings = Meanings().refitted(bags(20), seed=0)
    one = meanings.of(bag("subjectaa1 subjectaa2"))
    assert one @ meanings.of(bag("subjectaa3 subjectaa4")) > 0.7
    assert abs(one @ meanings.of(bag("subjectbb3 subjectbb4"))) < 0.2
    assert not meanings.of(bag("unheard of")).any()


def test_a_refit_keeps_old_vectors_comparable():
    old, post = Meanings().refitted(bags(10), seed=0), bag(about("subjectcc", tags=False))
    assert old.of(post) @ old.refitted(bags(30), seed=1).of(post) > 0.9


def test_keys_that_never_meet_give_no_meanings():
    assert not len(Meanings().refitted([bag(s) for s in [*SUBJECTS, *"bcdefgh"] * 2], seed=0).keys)


def test_a_refit_is_the_same_each_time_even_with_fewer_subjects_than_axes():
    same = [bag(" ".join(f"{subject}{n}" for n in range(20))) for subject in "xyz" * 9]
    assert (Meanings().refitted(same, 0).vectors == Meanings().refitted(same, 0).vectors).all()


def test_too_few_keys_give_no_meanings():
    assert not len(Meanings().refitted([bag("same words")] * 50 + [bag("")], seed=0).keys)
