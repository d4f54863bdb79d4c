# The Python examples of docs/files.md in release 0.1.0.
result = bodyprior.track("hour.mp4", out="hour.nc", resume=True)
result = bodyprior.load("hour.nc")  # reads nothing until it is asked for

result.part(slice(9000, 9300)).draws("left_elbow_angle")
for piece in result.pieces():  # 128 frames at a time
    print(piece.time[0], piece.found.mean())
