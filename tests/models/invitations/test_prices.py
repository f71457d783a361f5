from askwho.models.invitations.prices import Prices
from askwho.shared.time_units import DAY, HOUR


def wanted_hourly():
    prices = Prices()
    for hour in range(-14 * 24, 7 * 24):
        prices.add_offers(hour * HOUR, [("star", 0.1 + 0.4 * (hour % 5 == 0))])
    prices.add_offers(6 * DAY + 20 * HOUR, [("rare", 0.5)])
    return prices


def test_an_invitation_is_dearer_the_fewer_are_left_and_the_earlier_it_is():
    prices, morning = wanted_hourly(), 7 * DAY + 6 * HOUR
    one, two, three = (prices.of("star", morning, left) for left in (1, 2, 3))
    assert 0.5 > one > two > three > 0.1
    assert one > prices.of("star", morning + 15 * HOUR, 1) > prices.of("star", 8 * DAY - 1, 1) == 0


def test_someone_seldom_wanted_is_cheap_and_a_stranger_is_free():
    prices = wanted_hourly()
    assert prices.of("rare", 7 * DAY, 1) < 0.15
    assert prices.of("rare", 7 * DAY, 3) == prices.of("stranger", 7 * DAY, 1) == 0


def test_old_demand_is_forgotten():
    assert wanted_hourly().of("star", 60 * DAY, 1) == 0


def test_one_rush_does_not_price_someone_out():
    prices = Prices()
    prices.add_offers(12 * HOUR, [("star", 0.5)] * 20)
    assert 0 < prices.of("star", DAY, 3) < 0.4
