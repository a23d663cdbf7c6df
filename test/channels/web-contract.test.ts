import { web } from '../../src/channels/web/index.ts';
import { startWeb } from '../support/web.ts';
import { channelContract } from './contract.ts';

channelContract(web, startWeb, { groups: false, remote: false });
