"""Why a run learns badly: rules over its logs, its recorded play and some control episodes."""
