# The commands of docs/movement.md in release 0.1.0.
bodyprior export out/walk --format csv --format trc --height 1.75
