"""These need only torch and numpy, so that they run as they are on a machine with a GPU."""

import numpy as np
import pytest
import torch
from torch import nn

from askwho.models.rankers.her.network import AttentiveGRU, Network, make_batch
from benchmarks.her_speed import VECTOR, WIDTH, questions, random_network

CPU = torch.device("cpu")


def shares(network, asked, device=CPU):
    return network.infer(make_batch(*asked, device))


def assert_same_top_10(ours, theirs):
    """Up to ties: whoever is in either top 10 has nearly the same share in both."""
    for top in (ours.topk(10).indices, theirs.topk(10).indices):
        assert torch.allclose(ours.gather(1, top), theirs.gather(1, top), rtol=0.05)


def test_an_untrained_network_leaves_the_offsets_as_they_are():
    batch = make_batch(*questions(3), CPU)
    batch.words.fill_(1)  # it knows no word yet
    assert torch.equal(Network(WIDTH, VECTOR, seed=0)(batch), batch.offsets)


def test_the_words_alone_change_the_order_of_people():
    features, offsets, words, sentences = questions(8)
    one = shares(random_network(), (features, offsets, words, sentences))
    other = shares(random_network(), (features, offsets, words[::-1], sentences))
    assert not torch.equal(one.topk(10).indices, other.topk(10).indices)


def test_padding_and_neighbours_change_nothing():
    features, offsets, words, _ = questions(3)
    features[0], offsets[0] = features[0][:7], offsets[0][:7]
    features[2], offsets[2] = features[2][:0], offsets[2][:0]
    alone = shares(random_network(), (features[:1], offsets[:1], words[:2], [2]))
    together = shares(random_network(), (features, offsets, words[:12], [2, 10, 0]))
    assert torch.allclose(together[0, :7], alone[0], atol=1e-6)
    assert not together[0, 7:].any()
    assert together.isfinite().all()


def test_the_gru_is_torchs_own_on_padded_input():
    ours, theirs = AttentiveGRU(5), nn.GRU(5, 16, batch_first=True, bidirectional=True)
    with torch.no_grad():
        ours.input.weight.copy_(torch.cat((theirs.weight_ih_l0, theirs.weight_ih_l0_reverse)))
        ours.input.bias.copy_(torch.cat((theirs.bias_ih_l0, theirs.bias_ih_l0_reverse)))
        ours.recurrent.copy_(torch.stack((theirs.weight_hh_l0, theirs.weight_hh_l0_reverse)))
        theirs.bias_hh_l0.zero_(), theirs.bias_hh_l0_reverse.zero_()
    inputs = torch.randn(3, 9, 5)
    states = ours.states(inputs, torch.arange(9).expand(3, 9) < 6)
    assert torch.allclose(states[:, :6], theirs(inputs[:, :6])[0], atol=1e-5)


def test_standardising_changes_no_score():
    network, asked = random_network(), questions(2)
    before = shares(network, asked)
    network.dense.standardise(torch.linspace(0, 200, WIDTH), torch.linspace(8, 60, WIDTH))
    assert torch.allclose(shares(network, asked), before, atol=1e-5)


def test_weights_and_batches_stay_on_their_device():
    meta = torch.device("meta")
    network = Network(WIDTH, VECTOR, seed=0).to(meta)
    with pytest.warns(UserWarning, match="meta"):
        network.adopt(random_network().weights())
    batch = make_batch(*questions(4), meta)
    assert all(tensor.is_meta for tensor in (*batch, *network.state_dict().values()))
    assert network.infer(batch).shape == batch.offsets.shape


def test_bfloat16_keeps_the_top_10():
    network, asked = random_network(), questions(32)
    with torch.autocast("cpu", torch.bfloat16):
        rough = shares(network, asked)
    assert rough.dtype == torch.float32
    assert not np.array_equal(rough, shares(network, asked))
    assert_same_top_10(rough, shares(network, asked))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_gives_the_top_10_of_the_cpu():
    asked, cuda = questions(256), torch.device("cuda")
    on_cuda = shares(random_network().to(cuda), asked, cuda).cpu()
    assert_same_top_10(on_cuda, shares(random_network(), asked))
