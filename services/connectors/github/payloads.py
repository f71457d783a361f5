"""The parts of GitHub's webhooks that askwho reads."""

from msgspec import Struct, field

from askwho.shared.contracts.events import Time


class Account(Struct):
    id: int
    login: str
    type: str = "User"


class Label(Struct):
    name: str


class DiscussionCategory(Struct):
    is_answerable: bool


class Discussion(Struct, kw_only=True):
    id: int
    title: str
    category: DiscussionCategory
    created_at: Time
    updated_at: Time
    user: Account | None = None
    body: str | None = None
    html_url: str | None = None
    state: str = "open"
    locked: bool = False
    labels: tuple[Label, ...] | None = None


class DiscussionComment(Struct, kw_only=True):
    id: int
    created_at: Time
    updated_at: Time
    parent_id: int | None = None
    user: Account | None = None
    body: str | None = None


class Repository(Struct):
    id: int
    full_name: str
    private: bool = True
    updated_at: Time | None = None
    html_url: str = ""

    def urls(self, name: str) -> set[str]:
        """Its URL under this full name, on github.com and on its own server."""
        hosts = {"https://github.com/"}
        if self.html_url.endswith(f"/{self.full_name}"):
            hosts.add(self.html_url.removesuffix(self.full_name))
        return {host + name for host in hosts}


class OrganizationMembership(Struct):
    user: Account | None = None


class Organization(Struct):
    login: str


class FormerName(Struct):
    value: str = field(name="from")


class RepositoryChanges(Struct):
    name: FormerName | None = None


class Owner(Struct):
    user: Organization | None = None
    organization: Organization | None = None


class FormerOwner(Struct):
    value: Owner = field(name="from")


class Changes(Struct):
    new_discussion: Discussion | None = None
    new_repository: Repository | None = None
    repository: RepositoryChanges | None = None
    owner: FormerOwner | None = None
    login: FormerName | None = None

    def former_name(self, full_name: str) -> str:
        """A repository's full name before this rename or transfer."""
        owner, _, name = full_name.partition("/")
        if self.repository and self.repository.name:
            return f"{owner}/{self.repository.name.value}"
        former = self.owner and (self.owner.value.organization or self.owner.value.user)
        return f"{former.login}/{name}" if former else full_name


class GitHubPayload(Struct):
    action: str
    repository: Repository | None = None
    discussion: Discussion | None = None
    comment: DiscussionComment | None = None
    answer: DiscussionComment | None = None
    old_answer: DiscussionComment | None = None
    label: Label | None = None
    changes: Changes | None = None
    blocked_user: Account | None = None
    member: Account | None = None
    membership: OrganizationMembership | None = None
    organization: Organization | None = None


def event_id(number: int) -> str:
    """Discourse's ids are numbers too, and both may feed one community."""
    return f"github-{number}"


def person_id(account: Account | None) -> str | None:
    """All deleted accounts show as the one user `ghost`."""
    return event_id(account.id) if account and account.login != "ghost" else None


def is_bot(account: Account | None) -> bool:
    return account is not None and account.type == "Bot"
