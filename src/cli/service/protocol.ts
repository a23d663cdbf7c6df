/** Set by whatever will start the hub again after it ends; its value names that supervisor. */
export const SUPERVISOR = 'FARHAND_SUPERVISOR';

/** The hub's exit code when it wants to be started again at once. */
export const RESTART_CODE = 75;
