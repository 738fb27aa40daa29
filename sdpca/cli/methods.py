"""The options of the embedding methods."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from sdpca.cli.options import Command, Jobs, Scheduler, in_place_of, not_negative, positive, share

MethodName = Literal[
    "mvu",
    "decomposition",
    "ensemble",
    "landmark",
    "kpca",
    "diffusion",
    "laplacian",
    "reduced-kpca",
    "reduced-diffusion",
    "nystrom",
    "weighted-nystrom",
    "pca",
    "isomap",
    "lle",
    "ltsa",
]
# The options that are on the command line, by name.
Given = Mapping[str, Any]

_RULES = ("median", "likelihood", "adaptive")


def _bandwidth(text: str | None) -> float | str | None:
    if text is None or text.lower() in _RULES:
        return text and text.lower()
    try:
        return positive(float(text))
    except ValueError:
        raise BadParameter(f"{text!r} is neither a number nor one of {', '.join(_RULES)}.") from None


METHOD_OPTIONS: dict[str, Any] = {
    "kernel": Annotated[
        Literal["gaussian", "epanechnikov", "polynomial", "knn"] | None,
        Option(
            case_sensitive=False, help="For kpca, and the first two for diffusion maps. [default: gaussian]"
        ),
    ],
    "bandwidth": Annotated[
        str | None,
        Option(
            metavar="H",
            callback=_bandwidth,
            help="A length, median or likelihood. [default: adaptive for diffusion maps, otherwise median]",
        ),
    ],
    "degree": Annotated[int | None, Option(metavar="N", min=1, help="Of --kernel polynomial. [default: 3]")],
    "coef0": Annotated[float | None, Option(metavar="C", help="Of --kernel polynomial. [default: 1]")],
    "matrix": Annotated[
        Literal["auto", "dense", "sparse", "matrix-free"] | None,
        Option(case_sensitive=False, help="How the kernel matrix of one bandwidth is held. [default: auto]"),
    ],
    "alpha": Annotated[
        float | None, Option(metavar="A", callback=share, help="Density normalisation. [default: 1]")
    ],
    "diffusion_time": Annotated[
        float | None, Option(metavar="T", callback=not_negative, help="Steps of the walk. [default: 1]")
    ],
    "selection": Annotated[
        Literal["shadow", "kmeans", "herding", "paring"] | None,
        Option(case_sensitive=False, help="How a reduced set's centres are chosen. [default: shadow]"),
    ],
    "ell": Annotated[
        float | None,
        Option(metavar="L", callback=positive, help="The bandwidth over a centre's radius. [default: 4]"),
    ],
    "centers": Annotated[
        int | None, Option(metavar="N", min=1, help="The most centres or landmarks, instead of --ell.")
    ],
    "leaf_method": Annotated[
        Literal["mvu", "kpca", "ltsa"] | None,
        Option(case_sensitive=False, help="Embeds each domain of a decomposition. [default: mvu]"),
    ],
    "leaf_size": Annotated[
        int | None, Option(metavar="N", min=2, help="The most points in a domain's leaf. [default: 2000]")
    ],
    "overlap": Annotated[
        Literal["neighbors", "spill"] | None,
        Option(case_sensitive=False, help="How a domain reaches beyond its leaf. [default: neighbors]"),
    ],
    "overlap_width": Annotated[
        int | None, Option(metavar="N", min=1, help="How far, in neighbourhoods. [default: 3]")
    ],
    "gluing": Annotated[
        Literal["affine", "rigid"] | None,
        Option(case_sensitive=False, help="The maps that join the domains. [default: affine]"),
    ],
    "trees": Annotated[int | None, Option(metavar="N", min=1, help="Of an ensemble. [default: 3]")],
    "member_size": Annotated[
        int | None, Option(metavar="N", min=2, help="The most points in a subtree. [default: 2000]")
    ],
    "coarse": Annotated[
        int | None,
        Option(metavar="N", min=0, help="Points whose unfolding guides domains or subtrees. [default: 5000]"),
    ],
    "landmarks": Annotated[int | None, Option(metavar="N", min=2, help="Of landmark MVU. [default: 40]")],
    "certify": Annotated[
        bool | None, Option("--certify", help="Prove the gap of a decomposition or of landmark MVU.")
    ],
    "jobs": Jobs,
    "scheduler": Scheduler,
}


def takes_method_options(command: Command) -> Command:
    """Add the methods' options to a command. Its parameter `given` gets every option that the user typed."""

    def with_options(context: Context, **values: Any) -> int:
        sources = {name: context.get_parameter_source(name) for name in values}
        given = {
            name: values[name] for name, source in sources.items() if source and source.name != "DEFAULT"
        }
        return command(given=given, **{name: values[name] for name in values if name not in METHOD_OPTIONS})

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter("context", keyword, annotation=Context),
        *(
            inspect.Parameter(name, keyword, default=None, annotation=kind)
            for name, kind in METHOD_OPTIONS.items()
        ),
    ]
    return in_place_of(command, with_options, "given", added)
