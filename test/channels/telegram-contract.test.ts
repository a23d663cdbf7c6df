import { telegram } from '../../src/channels/telegram/index.ts';
import { startTelegram } from '../support/telegram.ts';
import { channelContract } from './contract.ts';

channelContract(telegram, startTelegram);
