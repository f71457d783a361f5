"""The simulated community's vocabulary. A subject's phrases fit all of the text templates."""

from typing import NamedTuple


class Subject(NamedTuple):
    tag: str
    things: tuple[str, ...]
    troubles: tuple[str, ...]
    remedies: tuple[str, ...]


def _subject(tag: str, things: str, troubles: str, remedies: str) -> Subject:
    return Subject(tag, *(tuple(part.split("; ")) for part in (things, troubles, remedies)))


SUBJECTS = (
    _subject(
        "kafka",
        "consumer group; stream processor; sink connector; topic mirror",
        "rebalance every few minutes; lag on one partition; lose its committed offsets; "
        "read the same messages twice; time out when a broker restarts",
        "raise the poll interval; commit offsets after each batch; spread the partition keys; "
        "check the broker's advertised listeners",
    ),
    _subject(
        "postgres",
        "join query; nightly report; bulk update; schema migration",
        "ignore the index; deadlock with other transactions; scan the whole table; "
        "block autovacuum; spill its sort to disk",
        "read the query plan; analyze the table; add a partial index; "
        "lock the rows in a fixed order",
    ),
    _subject(
        "kubernetes",
        "pod; deployment; stateful set; ingress controller",
        "stay pending on a new node; fail its readiness probe; get evicted overnight; "
        "hang while mounting a volume; restart during a rollout",
        "describe the pod and read its events; set resource requests; "
        "loosen the liveness probe; look for taints on the node",
    ),
    _subject(
        "python",
        "asyncio script; Python package; pytest suite; command-line module",
        "fail with a circular import; break in a fresh virtualenv; raise a pickling error; "
        "swallow its traceback; pick the wrong interpreter",
        "move the import into the function; install it in editable mode; "
        "recreate the virtualenv; log the exception with its traceback",
    ),
    _subject(
        "css",
        "flexbox layout; sticky header; grid of cards; dropdown menu",
        "overflow on narrow screens; ignore its z-index; jump when the font loads; "
        "collapse its margins; look wrong in dark mode",
        "set min-width to zero; find the stacking context; use a container query; "
        "simplify the selector",
    ),
    _subject(
        "git",
        "feature branch; interactive rebase; submodule; cherry-pick",
        "hit the same merge conflict again; drop my commits; leave a detached HEAD; "
        "diverge from the remote; change every line ending",
        "find the commit in the reflog; turn on rerere; fetch before you merge; push with a lease",
    ),
    _subject(
        "networking",
        "VPN tunnel; office router; reverse proxy; DNS resolver",
        "drop large packets; reject the TLS certificate; close idle connections; "
        "fail over IPv6; lose its route to the subnet",
        "lower the MTU; capture the handshake; send keepalives; review the firewall rules",
    ),
    _subject(
        "machine-learning",
        "image classifier; neural network; regression model; text embedding model",
        "overfit after two epochs; give a NaN loss; run out of GPU memory; "
        "score worse on the validation set; stop converging",
        "lower the learning rate; clip the gradients; look for leaked labels; "
        "normalise the features",
    ),
    _subject(
        "baking",
        "sourdough loaf; rye bread; pizza dough; brioche",
        "come out dense; collapse in the oven; stick to the proofing basket; "
        "get a pale crust; taste too sour",
        "feed the starter twice a day; knead for longer; bake with steam; use a stronger flour",
    ),
    _subject(
        "gardening",
        "tomato plant; lemon tree; climbing rose; potted basil",
        "get yellow leaves; wilt in damp soil; attract aphids; drop its buds; "
        "stop growing after repotting",
        "water less often; mulch with compost; prune in early spring; give the roots drainage",
    ),
    _subject(
        "cycling",
        "road bike; touring bicycle; tandem; folding bike",
        "skip gears uphill; squeal when braking; throw its chain; get so many punctures; "
        "creak at the pedals",
        "index the derailleur; replace the worn cassette; clean the brake rotors; true the wheel",
    ),
    _subject(
        "photography",
        "mirrorless camera; zoom lens; film camera; macro lens",
        "miss focus in low light; overexpose the sky; blur at slow shutter speeds; "
        "darken the corners; flare in portraits",
        "stop down the aperture; use a tripod; meter for the highlights; fit a lens hood",
    ),
)
