"""`dispatchbot doctor`: checks that change nothing, each of which names its remedy when it fails."""
