"""The examples in the docs, their pictures, and checks of what they promise."""
