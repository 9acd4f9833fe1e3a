from kgsql.workbench.base import Commands


class DataCommands(Commands):
    pass
