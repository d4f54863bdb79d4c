"""Draw the pictures of the README and the home page: `python -m experiments.manual.front_page`."""

from PIL import Image

import bodyprior
from bodyprior.files.images import read_image
from bodyprior.files.video import read_frames
from bodyprior.plots.fit_overlay import plot_overlay
from bodyprior.plots.track_overlay import overlay_frames
from experiments.manual.pages import CHECKOUT

PICTURES = CHECKOUT / "docs" / "pictures"
WIDTH, SLOWER = 640, 2


def main() -> None:
    photo, video = read_image(CHECKOUT / "demo/person.jpg"), CHECKOUT / "demo/walk.mp4"
    figure = plot_overlay(bodyprior.fit(photo), photo)
    figure.savefig(PICTURES / "fit.jpg", dpi=80, pil_kwargs={"quality": 88})

    walk = bodyprior.track(video)
    frames = [Image.fromarray(each.pixels) for each in overlay_frames(walk, read_frames(video), lambda: None)]
    for frame in frames:
        frame.thumbnail((WIDTH, WIDTH))
    duration = round(1000 * SLOWER * (walk.time[1] - walk.time[0]))
    frames[0].save(
        PICTURES / "track.webp", save_all=True, append_images=frames[1:], duration=duration, loop=0
    )


if __name__ == "__main__":
    main()
