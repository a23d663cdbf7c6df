import { lark } from '../../src/channels/lark/index.ts';
import { startLark } from '../support/lark.ts';
import { channelContract } from './contract.ts';

channelContract(lark, startLark);
