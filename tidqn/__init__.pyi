from .agents.agent import DQNAgent as DQNAgent, OptionHeadsAgent as OptionHeadsAgent
from .agents.processor import PluginProcessor as PluginProcessor
from .envs.interface import Step as Step
from .errors import UserError as UserError, suggest as suggest, unknown_format as unknown_format
from .explain.explaining import explain_run as explain_run
from .files import atomic_write as atomic_write
from .files.claims import claim as claim, new_output as new_output
from .files.sheets import open_sheet as open_sheet
from .reports.evaluating import evaluate as evaluate
from .reports.merging import report as report
from .reports.pages import write_page as write_page
from .reports.results import Results as Results, Variant as Variant
from .rules.exporting import export as export
from .runs.distilling import distil as distil
from .runs.launch import resume as resume, train as train
from .runs.player import load_player as load_player
from .sweeps.sweeper import sweep as sweep
from .teaching.design import (
    AgentDesign as AgentDesign,
    AuxiliaryLoss as AuxiliaryLoss,
    Mirror as Mirror,
    SideInput as SideInput,
)
from .teaching.findings import Finding as Finding
from .teaching.hooks import (
    Context as Context,
    GameTrace as GameTrace,
    Moment as Moment,
    Play as Play,
    Plugin as Plugin,
    PluginSettings as PluginSettings,
    StateMaps as StateMaps,
    Training as Training,
    hookimpl as hookimpl,
)
from .teaching.report_parts import Chart as Chart, Metric as Metric, Section as Section, Table as Table
from .teaching.resolving import configure as configure
from .teaching.wrapping import wrap as wrap

__version__: str
