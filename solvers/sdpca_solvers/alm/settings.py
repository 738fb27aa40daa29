"""The numbers that tune the gradient rounds. None of them can make a bound false."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    # -- Rounds
    # Reweighted inverse iterations that make a cold start.
    start_rounds: int = 2
    # Steps between two updates of the multipliers. They double, up to the most, each time progress is slow.
    steps: int = 25
    most_steps: int = 200
    slow_rounds: int = 12
    stalled_rounds: int = 60
    # A multiplier grows by this factor at most, lest the error of a round cut short feed on itself.
    fastest_growth: float = 3.0

    # -- Stiffness
    # An edge's is ρ times its multiplier, to which this share of the usual one at its length is added.
    least_multiplier: float = 0.2
    first_rho: float = 5.0
    warm_rho: float = 30.0
    least_rho: float = 2.0
    most_rho: float = 300.0
    rho_factor: float = 1.4
    # ρ rises while a round leaves less of the gradient's squared norm than the first, and falls above the
    # second. It also falls once the primal error is within its share of the tolerance, and the dual is not.
    good_reduction: float = 0.05
    poor_reduction: float = 0.3
    # With a dual error this many times the primal one, it falls above the first already.
    imbalance: float = 5.0
    primal_share: float = 0.3

    # -- Working set
    # A slack edge's activity halves each round. At this level it is left out, unless its squared stretch is
    # within some multiples of its recent changes of being nearly taut.
    least_activity: float = 0.05
    unrest_margin: float = 2.0
    nearly_taut: float = 0.02
    warm_unrest: float = 0.3

    # -- Preconditioner
    # An edge is stiff only along itself. This share of that is taken for every direction.
    isotropic_share: float = 0.4
    # Edges whose weight, without the stiffness, is below this hardly touch the modes near 1.
    light: float = 0.5
    # An axis feels the stiffness by this power of its variance over the first's, and at least so much.
    felt_power: float = 0.35
    least_felt: float = 0.03

    # -- What is offered, in shares of the tolerance
    # One loosely held node would spoil λ₂. The first is spread over all edges, the second over the loosest.
    weight_floor: float = 0.15
    reinforcement: float = 0.1
    # Below this violation the weights are averaged over rounds, with this share for the earlier ones.
    averaging_from: float = 3.0
    memory: float = 0.6
    band_margin: float = 0.2
    # Edges below this share of the usual length carry their floor as a spring, which keeps the tiniest slack.
    short_edge: float = 0.02

    # -- Contradictions
    # One is sought when the pushing multipliers sum to this many variances, and after each further growth.
    suspicious_push: float = 10.0
    push_growth: float = 4.0
    patch_rounds: int = 40

    # -- Rank, in shares of the variance
    # It grows when fewer axes than this are idle.
    spare_axes: int = 2
    idle_axis: float = 1e-4
    new_axes: float = 0.1
    # It doubles at once if the smallest axis has this share of the mean one's variance.
    crowded: float = 0.2
    # Around a few hubs, it passes this only when progress is slow.
    star_rank: int = 64
    # Times the tolerance. No axis gets smaller, so that each can follow a mode that falls below 1.
    least_axis: float = 1e-3


DEFAULTS = Settings()
