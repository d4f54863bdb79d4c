# The Python examples of docs/network.md in release 0.1.0.
from bodyprior.cues.network import find_people

people = find_people(
    image, mirror=True
)  # uint8 RGB; the list is empty if nobody is there
points, masses = people[0].look.peaks()
boxes_of_others = [person.box for person in people[1:]]
