"""Build the shipped shape prior: `python -m experiments.shape.train_prior RENDERED`.

It starts from RENDERED/contours.npz, refits to real people, and leaves the last round's fits in
RENDERED/fits.npz for `train_tables`.
"""

from pathlib import Path

from bodyprior.models.shape.estimation import join
from bodyprior.models.shape.parameters import SHIPPED, save_parameters
from bodyprior.models.stored import save_arrays
from bodyprior.training.refitting import refit
from experiments.arguments import parser_with_data
from experiments.shape.people import read_people
from experiments.shape.rendered import read_contours

REAL_SHARE = 0.6


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    exact, people = read_contours(arguments.rendered / "contours.npz"), read_people(arguments.data)
    for number, (parameters, fits) in enumerate(refit(exact, people, REAL_SHARE, arguments.rounds)):
        save_parameters(SHIPPED, parameters)
        save_arrays(arguments.rendered / "fits.npz", join(*fits)._asdict())
        print(f"round {number + 1}: fitted {len(fits)} people", flush=True)


if __name__ == "__main__":
    main()
